// Sums a vector over all ranks with Gloo's ibverbs transport, and checks every element.
// Arguments: this rank, the number of ranks, and a folder where they meet.
// With a number of rounds after those, it also prints the seconds that the sums took.
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include <gloo/allreduce_halving_doubling.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/ibverbs/device.h>

int main(int argc, char **argv)
{
	const int rank = std::stoi(argv[1]), ranks = std::stoi(argv[2]);
	gloo::rendezvous::FileStore folder(argv[3]);
	gloo::transport::ibverbs::attr port;
	port.port = 1;
	port.index = 0;
	auto adapter = gloo::transport::ibverbs::CreateDevice(port);
	auto job = std::make_shared<gloo::rendezvous::Context>(rank, ranks);
	job->connectFullMesh(folder, adapter);

	std::vector<int32_t> values(300000);
	gloo::AllreduceHalvingDoubling<int32_t> sum(job, {values.data()}, values.size());
	const int rounds = argc > 4 ? std::stoi(argv[4]) : 3;
	std::chrono::duration<double> spent{};
	for (int round = 0; round < rounds; round++) {
		std::iota(values.begin(), values.end(), rank + round);
		const auto start = std::chrono::steady_clock::now();
		sum.run();
		spent += std::chrono::steady_clock::now() - start;
		for (int i = 0; i < int(values.size()); i++)
			if (values[i] != ranks * (i + round) + ranks * (ranks - 1) / 2) {
				std::cout << "element " << i << " is " << values[i] << "\n";
				return 1;
			}
	}
	std::cout << "the sums are right" << std::endl;
	if (argc > 4)
		std::cout << "seconds " << spent.count() << std::endl;

	// Gloo does not wait for its last notice to complete, and its destructors abort if that has not.
	folder.set("done" + std::to_string(rank), {'y'});
	for (int other = 0; other < ranks; other++)
		folder.wait({"done" + std::to_string(other)});
	std::_Exit(0);
}
