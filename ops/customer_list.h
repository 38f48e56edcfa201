/* `dfh customer list`: the configured customers, without their password hashes. */
#pragma once

int customer_list(int argc, char **argv);
