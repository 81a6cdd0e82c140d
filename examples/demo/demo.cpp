// Two loader threads feed a training loop. The program uses NVIDIA's own NVTX API and knows nothing
// of pushpop. It has a flaw for the recording to reveal: every eighth read misses the cache, and
// the trainer starves.
#include <pthread.h>

#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <numeric>
#include <nvtx3/nvtx3.hpp>
#include <queue>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr int step_count = 64;
constexpr int loader_count = 2;
constexpr std::size_t prefetch_depth = 2;
constexpr std::size_t batch_size = 512;
constexpr std::size_t feature_count = 256;
constexpr float learning_rate = 0.5F;

struct data_domain {
  static constexpr const char* name = "data";
};
struct train_domain {
  static constexpr const char* name = "train";
};
using DataRange = nvtx3::scoped_range_in<data_domain>;
using TrainRange = nvtx3::scoped_range_in<train_domain>;

using Vector = std::vector<float>;
using Image = std::vector<std::uint8_t>;

struct Batch {
  std::vector<Vector> samples;
  Vector labels;
  nvtx3::range_handle queued;  // Starts on a loader and ends on the trainer.
};

/// Hands batches from one loader to the trainer, and keeps the loader from running far ahead.
class Channel {
 public:
  void send(Batch batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return batches_.size() < prefetch_depth; });
    batch.queued = nvtx3::start_range_in<data_domain>("queued");
    batches_.push(std::move(batch));
    changed_.notify_one();
  }

  Batch receive() {
    const TrainRange range{"wait for data", nvtx3::rgb{217, 48, 37}};
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !batches_.empty(); });
    Batch batch = std::move(batches_.front());
    batches_.pop();
    changed_.notify_one();
    nvtx3::end_range_in<data_domain>(batch.queued);
    return batch;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::queue<Batch> batches_;
};

/// Stands in for storage: waits, then makes up noisy images. Odd ones are brighter on the left.
std::vector<Image> read_images(int step) {
  const DataRange range{"read", nvtx3::payload{std::uint64_t{batch_size * feature_count}}};
  const bool cached = step % 8 != 7;
  if (!cached) nvtx3::mark_in<data_domain>("cache miss", nvtx3::payload{step});
  std::this_thread::sleep_for(cached ? 300us : 12ms);

  std::minstd_rand random(step + 1);
  std::vector<Image> images(batch_size, Image(feature_count));
  for (std::size_t row = 0; row < batch_size; ++row) {
    for (std::size_t column = 0; column < feature_count; ++column) {
      const bool bright = (column < feature_count / 2) == (row % 2 == 1);
      images[row][column] = random() % 240 + (bright ? 16 : 0);
    }
  }
  return images;
}

Batch load_batch(int step) {
  const DataRange range{"load batch", nvtx3::payload{step}};
  const std::vector<Image> images = read_images(step);
  const DataRange decode{"decode"};
  Batch batch;
  for (const Image& image : images) {
    batch.labels.push_back(static_cast<float>(batch.samples.size() % 2));
    Vector& sample = batch.samples.emplace_back();
    for (const std::uint8_t pixel : image) sample.push_back(static_cast<float>(pixel) / 128 - 1);
  }
  return batch;
}

void run_loader(int index, Channel& channel) {
  pthread_setname_np(pthread_self(), ("loader " + std::to_string(index)).c_str());
  for (int step = index; step < step_count; step += loader_count) channel.send(load_batch(step));
}

/// Logistic regression: each sample's probability of being odd.
Vector forward(const Vector& weights, const Batch& batch) {
  const TrainRange range{"forward"};
  Vector predictions;
  for (const Vector& sample : batch.samples) {
    const float logit = std::inner_product(sample.begin(), sample.end(), weights.begin(), 0.0F);
    predictions.push_back(1 / (1 + std::exp(-logit)));
  }
  return predictions;
}

/// Takes one step down the gradient, and returns the mean cross-entropy before it.
double backward(Vector& weights, const Batch& batch, const Vector& predictions) {
  const TrainRange range{"backward"};
  double loss = 0;
  for (std::size_t row = 0; row < batch_size; ++row) {
    const float error = predictions[row] - batch.labels[row];
    loss -= std::log(1 - std::abs(error)) / batch_size;
    for (std::size_t column = 0; column < feature_count; ++column) {
      weights[column] -= learning_rate / batch_size * error * batch.samples[row][column];
    }
  }
  return loss;
}

}  // namespace

int main() {
  pthread_setname_np(pthread_self(), "trainer");
  Channel channels[loader_count];
  std::vector<std::jthread> loaders;
  loaders.reserve(loader_count);
  for (int index = 0; index < loader_count; ++index) {
    loaders.emplace_back(run_loader, index, std::ref(channels[index]));
  }

  Vector weights(feature_count);
  double loss = 0;
  for (int step = 0; step < step_count; ++step) {
    const TrainRange range{"step", nvtx3::payload{step}};
    const Batch batch = channels[step % loader_count].receive();
    loss = backward(weights, batch, forward(weights, batch));
    nvtx3::mark_in<train_domain>("loss", nvtx3::payload{loss});
  }
  std::printf("Trained for %d steps, to a loss of %.3f\n", step_count, loss);
}
