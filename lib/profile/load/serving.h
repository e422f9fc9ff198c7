/*
 * Whether a program that answers on a socket is there to do so. Only then does the model keep its
 * inferred requests, so every view takes a run with requests for a server's.
 */
#pragma once

#include "lib/profile/profile.h"

/* By the part of it that was loaded. */
bool serving_is_its_purpose(const struct run *run);
