/* SPDX-License-Identifier: BSD-3-Clause */
/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A preloaded library that gives a program megabytes of thread-local data, as Fortran's
 * threadprivate does.
 */

_Thread_local char thread_private[4 * 1024 * 1024];
