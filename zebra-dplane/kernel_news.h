// SPDX-License-Identifier: GPL-2.0-or-later
/* What zebra hears from the kernel. */
#ifndef WEFT_KERNEL_NEWS_H
#define WEFT_KERNEL_NEWS_H

/*
 * zebra ignores the shim's routes, but would first read the news of each, more slowly than the shim
 * writes them. It exits if its socket overflows.
 */
void weft_kernel_news_drop_shim_routes(void);

#endif
