// Three steps in which rank 2 loads slowly. With an argument, it is killed in its last load.
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int step = 0; step < 3; ++step) {
    nvtxRangePushA("step");
    nvtxRangePushA("load_batch");
    usleep(rank == 2 ? 300000 : 10000);
    if (rank == 2 && step == 2 && argc > 1) raise(SIGKILL);
    nvtxRangePop();

    nvtxRangePushA("all_reduce");
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    nvtxRangePop();
    nvtxRangePop();
  }
  return MPI_Finalize();
}
