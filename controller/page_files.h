// SPDX-License-Identifier: GPL-2.0-or-later
/* The files of page/, which the build compiles in. */
#ifndef WEFT_CONTROLLER_PAGE_FILES_H
#define WEFT_CONTROLLER_PAGE_FILES_H

struct page_file {
	const char *name;
	const unsigned char *text;
};

/* Up to one with no name. */
extern const struct page_file page_files[];

#endif
