/* OpenCL lets a device flush subnormals, divide roughly and lack float64. A task that would then get other bits is declined. */
#ifndef OPENCL_ABILITIES_H
#define OPENCL_ABILITIES_H

#include "host/device.h"

/* All but the last are of float32. X(constant, name) */
#define ABILITY_TABLE(X)                                                                                     \
    X(SUBNORMALS, "subnormals")                                                                              \
    X(NO_CONTRACTION, "separate multiply and add")                                                           \
    X(FUSED_MULTIPLY_ADD, "fused multiply-add")                                                              \
    X(EXACT_DIVIDE, "correctly rounded divide")                                                              \
    X(EXACT_SQRT, "correctly rounded sqrt")                                                                  \
    X(FLOAT64, "float64")
#define ABILITY_NUMBER(constant, name) constant##_NUMBER,
#define ABILITY_BIT(constant, name) constant = 1 << constant##_NUMBER,
enum { ABILITY_TABLE(ABILITY_NUMBER) ABILITY_COUNT };
enum { ABILITY_TABLE(ABILITY_BIT) ALL_ABILITIES = (1 << ABILITY_COUNT) - 1 };

/* Those that a device says it has. */
uint32_t reported_abilities(const properties *of);

/* Writes the names of a set, with commas. */
void name_abilities(char *text, size_t bytes, uint32_t abilities);

/* AXF_UNSUPPORTED if the task needs what the device does not both report and show in a probe, which runs once. */
axf_status check_abilities(const axf_context *context, const axf_task *task);

#endif
