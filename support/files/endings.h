/* The endings of other formats' names. Such a name for a .npy file is a mistake. */
#ifndef SUPPORT_FILES_ENDINGS_H
#define SUPPORT_FILES_ENDINGS_H

/* The format that the end of a file's name promises, or NULL if it is none that is known. */
const char *format_of_name(const char *path);

#endif
