/* Finds the program's MPI library, and which binary interface it has. */
#include <dlfcn.h>
#include <stdio.h>

#include "interpose/mpi/mpi.h"

/* MPICH's handles are these constants. Open MPI's are addresses, which Fortran's numbers give. */
#define MPICH_WORLD 0x44000000
#define MPICH_NO_COMMUNICATOR 0x04000000
#define MPICH_BYTE 0x4c00010d
#define FORTRAN_WORLD 0
#define FORTRAN_NO_COMMUNICATOR 2
#define FORTRAN_BYTE 1

static const struct abi open_mpi = { sizeof(void *), 24, .source_at = 0, -1, .no_status = 0 };
static const struct abi mpich = { sizeof(int), 20, .source_at = 8, -2, .no_status = 1 };

static const struct {
	const char *soname;
	const struct abi *abi;
} known[] = {
	{ "libmpi.so.40", &open_mpi },
	{ "libmpi.so.12", &mpich },
	{ "libmpich.so.12", &mpich },
};

const struct adapter_host *scaler_host;
struct abi abi;
struct library mpi;

static void *object;
static word (*communicator_of)(int number), (*type_of)(int number);

void *library_function(const char *name)
{
	char symbol[64];

	snprintf(symbol, sizeof(symbol), "P%s", name);

	void *function = dlsym(object, symbol);

	if (!function)
		dlerror();
	return function;
}

#define FIND(name) (mpi.name = library_function("MPI_" #name))

bool library_open(void)
{
	for (size_t i = 0; !object && i < sizeof(known) / sizeof(*known); i++) {
		object = dlopen(known[i].soname, RTLD_LAZY | RTLD_NOLOAD);
		abi = *known[i].abi;
	}
	dlerror();
	if (object && abi.handle_size == open_mpi.handle_size) {
		communicator_of = library_function("MPI_Comm_f2c");
		type_of = library_function("MPI_Type_f2c");
	}
	if (object && (abi.handle_size == mpich.handle_size || (communicator_of && type_of)) &&
	    FIND(Initialized) && FIND(Finalized) && FIND(Comm_group) && FIND(Comm_remote_group) &&
	    FIND(Comm_test_inter) && FIND(Group_size) && FIND(Group_rank) &&
	    FIND(Group_translate_ranks) && FIND(Group_free) && FIND(Type_size_x) &&
	    FIND(Get_elements_x) && FIND(Test_cancelled))
		return true;
	scaler_host->warn(
		"MPI's messages are not recorded: the library has the binary interface of "
		"neither Open MPI 3 to 5 nor MPICH");
	return false;
}

bool library_has_world(void)
{
	int begun = 0, ended = 0;

	return !mpi.Initialized(&begun) && !mpi.Finalized(&ended) && begun && !ended;
}

word library_world(void)
{
	return communicator_of ? communicator_of(FORTRAN_WORLD) : MPICH_WORLD;
}

word library_no_communicator(void)
{
	return communicator_of ? communicator_of(FORTRAN_NO_COMMUNICATOR) : MPICH_NO_COMMUNICATOR;
}

word library_byte(void)
{
	return type_of ? type_of(FORTRAN_BYTE) : MPICH_BYTE;
}
