/* table.h: the model of each back end. */
#pragma once

#include "model/backend_model.h"

const struct umt_backend_model *umt_backend_model(enum umt_backend backend);
