// SPDX-License-Identifier: MIT
/* A machine's description in JSON. The shapes are released, so members may only be added. */
#include <ctype.h>
#include <string.h>

#include "machine.h"

const struct fact_member info_shape[] = {
	{ "cpu", "name", CPU_NAME, json_type_string },
	{ "cpu", "vendor", CPU_VENDOR, json_type_string },
	{ "cpu", "family", CPU_FAMILY, json_type_int },
	{ "cpu", "model", CPU_MODEL, json_type_int },
	{ "cpu", "stepping", CPU_STEPPING, json_type_int },
	{ "cpu", "microcode", CPU_MICROCODE, json_type_string },
	{ "cpu", "online", CPU_ONLINE, json_type_string },
	{ "machine", "vendor", DMI_VENDOR, json_type_string },
	{ "machine", "product", DMI_PRODUCT, json_type_string },
	{ "machine", "firmware", DMI_FIRMWARE, json_type_string },
	{ "kernel", "release", KERNEL_RELEASE, json_type_string },
	{ "kernel", "build", KERNEL_BUILD, json_type_string },
	{ "module", "version", MODULE_VERSION, json_type_string },
	{ "module", "srcversion", MODULE_SOURCE, json_type_string },
	{},
};

const struct fact_member result_shape[] = {
	{ NULL, "host", HOST_NAME, json_type_string },
	{ NULL, "kernel", KERNEL_RELEASE, json_type_string },
	{ NULL, "hypervisor", HYPERVISOR, json_type_boolean },
	{ "cpu", "vendor", CPU_VENDOR, json_type_string },
	{ "cpu", "family", CPU_FAMILY, json_type_int },
	{ "cpu", "model", CPU_MODEL, json_type_int },
	{ "cpu", "stepping", CPU_STEPPING, json_type_int },
	{ "cpu", "name", CPU_NAME, json_type_string },
	{ "cpu", "microcode", CPU_MICROCODE, json_type_string },
	{},
};

const struct fact_member recording_shape[] = {
	{ "node", "host", HOST_NAME, json_type_string },
	{ "node", "kernel", KERNEL_RELEASE, json_type_string },
	{ "node", "cpu", CPU_NAME, json_type_string },
	{ "node", "signature", CPU_SIGNATURE, json_type_string },
	{ "node", "guest", HYPERVISOR, json_type_boolean },
	{ "node", "tsc_hz", TSC_HZ, json_type_int },
	{},
};

void read_machine(struct machine *machine, struct json_object *document,
		  const struct fact_member *shape)
{
	for (const struct fact_member *member = shape; member->key; member++) {
		struct json_object *parent =
			member->parent ? json_object_object_get(document, member->parent) :
					 document;
		struct json_object *value = typed_member(parent, member->key, member->type);

		if (value)
			machine->facts[member->fact] = must(strdup(json_object_get_string(value)));
	}
}

static bool is_number(const char *text)
{
	return text && isdigit((unsigned char)*text);
}

uint64_t machine_number(const struct machine *machine, enum fact fact)
{
	return is_number(machine->facts[fact]) ? strtoull(machine->facts[fact], NULL, 10) : 0;
}

void put_machine(struct json_object *document, const struct machine *machine,
		 const struct fact_member *shape)
{
	for (const struct fact_member *member = shape; member->key; member++) {
		const char *text = machine->facts[member->fact];
		struct json_object *parent = document;

		if (member->parent && !json_object_object_get_ex(document, member->parent, &parent))
			parent = put_object(document, member->parent);
		if (member->type == json_type_int)
			put_optional(parent, member->key, is_number(text),
				     machine_number(machine, member->fact));
		else if (member->type == json_type_boolean && text)
			put_bool(parent, member->key, !strcmp(text, "true"));
		else
			put_text(parent, member->key, text);
	}
}

void free_machine(struct machine *machine)
{
	for (enum fact fact = 0; fact < NR_FACTS; fact++)
		free(machine->facts[fact]);
}
