/* SPDX-License-Identifier: GPL-2.0 */
/* What most of amdgpu and amdkfd includes. */
#include "amdgpu.h"
