/* SPDX-License-Identifier: MIT */
/* Finding the cgroups that limit the calling thread. */
#ifndef PMCPIN_UTIL_CGROUP_H
#define PMCPIN_UTIL_CGROUP_H

/* @name is the end of @folder, below the mount point; that of the topmost group is empty. */
typedef void cgroup_visitor(const char *folder, const char *name, void *context);

/*
 * Visit the thread's cgroup, and then each ancestor that is mounted. @controller chooses a
 * hierarchy of cgroup v1; "" stands for v2.
 */
void pmcpin_walk_cgroups(const char *controller, cgroup_visitor *visit, void *context);

#endif /* PMCPIN_UTIL_CGROUP_H */
