// SPDX-License-Identifier: GPL-2.0
/* A program with markers; and with -DPLUGIN, the plugin that it loads and unloads. */
#include <dlfcn.h>
#include <pmcpin/regions.h>

#ifdef PLUGIN
void run(void)
{
	PMCPIN_BEGIN("plugin");
	PMCPIN_END(0);
}
#else
static void pass(void)
{
	PMCPIN_BEGIN("program");
	PMCPIN_END(0);
}

int main(int argc, char **argv)
{
	void *plugin;

	pass();
	plugin = dlopen(argv[argc - 1], RTLD_NOW);
	((void (*)(void))dlsym(plugin, "run"))();
	pass();
	dlclose(plugin);
	pass();
	return 0;
}
#endif
