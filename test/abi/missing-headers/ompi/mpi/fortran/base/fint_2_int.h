/* SPDX-License-Identifier: BSD-3-Clause */
/* Debian does not install this header, which grequest.h includes. */
#define OMPI_INT_2_FINT(number) (number)
