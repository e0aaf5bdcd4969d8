// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "lib/command.h"
#include "lib/module.h"
#include "zebra/rib.h"
#include "zebra/zebra_nhg.h"

#include "zebra-dplane/fpm.h"

/* The first FPM module, which has no groups at all. */
static bool has_old_module(void)
{
	for (const struct frrmod_runtime *module = frrmod_list; module; module = module->next)
		if (!strcmp(module->info->name, "zebra_fpm"))
			return true;
	return false;
}

/* dplane_fpm_nl and dplane_fpm_sonic keep the setting to themselves, but will write it out. */
static bool has_groups_off(const struct cmd_node *node)
{
	char config[1024] = "";
	struct vty vty = { .type = VTY_SHELL, .of = fmemopen(config, sizeof(config) - 1, "w") };

	if (!vty.of)
		return true;
	node->config_write(&vty);
	fclose(vty.of);
	return strstr(config, "no fpm use-next-hop-groups");
}

bool weft_routes_carry_weights(void)
{
	const struct cmd_node *node = vector_lookup(cmdvec, FPM_NODE);

	if (has_old_module())
		return true;
	if (node && node->config_write)
		return has_groups_off(node);
	return !zebra_nhg_kernel_nexthops_enabled();
}
