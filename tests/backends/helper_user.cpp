// A uint8 bitwise_xor on opsweep.hpp. Its argument names what it does to cases of three elements.
#include <opsweep.hpp>

#include <chrono>
#include <iostream>
#include <thread>

static std::string mode;

static void start(opsweep::Greeting& greeting) {
    if (mode == "no-device") throw std::runtime_error("the board is off");
    if (mode == "bad-option") throw opsweep::BadOption("no such mode");
    std::puts("a library's banner");
    greeting.description = {{"device", "a \"quoted\" café"}, {"version", "2.5"}};
    greeting.options = {{"mode", mode}};
    greeting.conventions = {{"error-bound", "our manual", {"div"}, {"float32"}, 5}};
    greeting.features = {"aliasing"};
    if (mode == "declares") greeting.supported_operators = {{"bitwise_xor", {"uint8"}}, {"bitwise_or", {}}};
    greeting.supports_all_operators = mode == "declares-all";
}

static void misbehave(opsweep::Case& c, uint8_t* output) {
    if (mode == "prints") std::cout << "noise" << std::cin.get() << std::endl;
    if (mode == "past-output") output[3] = 0;
    if (mode == "before-input") c.inputs[1].data<uint8_t>()[-1] = 0;
    if (mode == "changes-input") c.inputs[0].data<uint8_t>()[2] ^= 1;
    if (mode == "throws") throw std::runtime_error("bad \"bytes\" \xff\xed\xa0\x80\x01 é");
    if (mode == "throws-int") throw 3;
    if (mode == "no-reason") throw opsweep::Unsupported("");
    if (mode == "falls-back") throw opsweep::Fallback("the CPU ran it");
    if (mode == "aborts") std::abort();
    if (mode == "builds") {
        opsweep::Building building("a slow kernel");
        std::this_thread::sleep_for(std::chrono::seconds(3));
    }
}

// Says what it read, for a test to compare with what was sent.
static std::string echo(const opsweep::Case& c) {
    if (!c.output_dtype.empty()) return c.inputs[0].dtype + " to " + c.output_dtype;
    if (c.params.has("scale")) return std::to_string(1 / c.params["scale"].number()) + c.params["rounding"].text();
    return std::to_string(c.params["begin"].integers().at(0)) + " " + std::to_string(c.params["end"].integers().at(0));
}

static opsweep::Answer run(opsweep::Case& c) {
    if (c.op != "bitwise_xor") throw std::runtime_error(echo(c));
    opsweep::Tensor &a = c.inputs[0], &b = c.inputs[1];
    if (a.shape != b.shape) throw opsweep::Unsupported("equal shapes only");
    if (mode == "too-large" && a.size() == 3) return opsweep::Tensor("uint8", {1000});
    opsweep::Tensor own("uint8", a.shape);
    bool has_alias = c.variant.has("alias") && !c.variant["alias"].is_null();
    opsweep::Tensor& output = has_alias ? c.inputs[c.variant["alias"].integer()] : own;
    for (size_t n = 0; n < a.size(); ++n) output.data<uint8_t>()[n] = a.data<uint8_t>()[n] ^ b.data<uint8_t>()[n];
    if (a.size() == 3) misbehave(c, output.data<uint8_t>());
    return {std::move(output), "the loop"};
}

int main(int, char** argv) {
    mode = argv[1];
    return opsweep::serve(start, run);
}
