// Makes a C++ program an opsweep backend: call opsweep::serve or serve_onnx from main, and run it with
// --backend=exec,command=PROGRAM. It needs C++17 and POSIX. docs/protocol.md describes the messages.
// SPDX-License-Identifier: MIT
#ifndef OPSWEEP_HPP
#define OPSWEEP_HPP

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <locale>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "opsweep.hpp sends tensors as they lie in memory, which must be little-endian"
#endif

namespace opsweep {

// Throw these with a reason. Any other exception from a case gives it the verdict `error`.
struct Unsupported : std::runtime_error { using runtime_error::runtime_error; };  // the program lacks this case
struct Fallback : std::runtime_error { using runtime_error::runtime_error; };     // another target ran it
struct MemoryFault : std::runtime_error { using runtime_error::runtime_error; };  // it wrote outside its output
struct BadOption : std::runtime_error { using runtime_error::runtime_error; };    // while starting: bad arguments

// ---- JSON ----

// A value from a request. Asking for what it does not hold throws.
class Json {
public:
    static Json parse(std::string_view text) {
        Json value = read(text, 0);
        skip_space(text);
        require(text.empty(), "text follows the value");
        return value;
    }

    bool is_null() const { return kind_ == Kind::null; }
    bool has(std::string_view key) const { return std::find(keys_.begin(), keys_.end(), key) != keys_.end(); }
    const Json& operator[](std::string_view key) const {
        auto found = std::find(keys_.begin(), keys_.end(), key);
        if (found == keys_.end()) throw std::runtime_error("JSON: no key " + std::string(key));
        return items_[static_cast<size_t>(found - keys_.begin())];
    }
    const std::vector<Json>& items() const { return expect(Kind::array, "not an array").items_; }
    const std::string& text() const { return expect(Kind::string, "not a string").text_; }
    bool boolean() const { return expect(Kind::boolean, "not a boolean").text_ == "true"; }

    // Exact, also for the 64-bit extremes that slices use.
    int64_t integer() const {
        expect(Kind::number, "not a number");
        int64_t value = 0;
        auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), value);
        require(error == std::errc() && end == text_.data() + text_.size(), "not a 64-bit integer");
        return value;
    }
    std::vector<int64_t> integers() const {
        std::vector<int64_t> values;
        for (const Json& item : items()) values.push_back(item.integer());
        return values;
    }
    double number() const {
        std::istringstream stream(expect(Kind::number, "not a number").text_);
        stream.imbue(std::locale::classic());  // the program's own locale may have a decimal comma
        double value = 0;
        require(stream >> value && stream.eof(), "a malformed number");
        return value;
    }

private:
    enum class Kind { null, boolean, number, string, array, object };
    Kind kind_ = Kind::null;
    std::string text_;
    std::vector<std::string> keys_;
    std::vector<Json> items_;

    static void require(bool holds, const char* otherwise) {
        if (!holds) throw std::runtime_error(std::string("JSON: ") + otherwise);
    }
    const Json& expect(Kind kind, const char* otherwise) const {
        require(kind_ == kind, otherwise);
        return *this;
    }
    static void skip_space(std::string_view& rest) {
        while (!rest.empty() && (rest[0] == ' ' || rest[0] == '\n' || rest[0] == '\r' || rest[0] == '\t'))
            rest.remove_prefix(1);
    }
    static bool take(std::string_view& rest, char mark) {
        skip_space(rest);
        if (rest.empty() || rest[0] != mark) return false;
        rest.remove_prefix(1);
        return true;
    }
    static char next(std::string_view& rest) {
        require(!rest.empty(), "the text ends early");
        char first = rest[0];
        rest.remove_prefix(1);
        return first;
    }

    // What opsweep sends is ASCII, so any other escaped character only has to be stepped over.
    static char read_escape(std::string_view& rest) {
        char letter = next(rest);
        if (letter == 'u') {
            unsigned code = 0;
            const char* digits = rest.data();
            require(rest.size() >= 4 && std::from_chars(digits, digits + 4, code, 16).ptr == digits + 4, "a bad escape");
            rest.remove_prefix(4);
            return code < 0x80 ? static_cast<char>(code) : '?';
        }
        size_t at = std::string_view("\"\\/bfnrt").find(letter);
        require(at != std::string_view::npos, "a bad escape");
        return "\"\\/\b\f\n\r\t"[at];
    }
    static std::string read_string(std::string_view& rest) {
        std::string text;
        for (char c = next(rest); c != '"'; c = next(rest)) text += c == '\\' ? read_escape(rest) : c;
        return text;
    }
    static Json read(std::string_view& rest, int depth) {
        require(depth < 64, "nested too deeply");
        Json value;
        if (take(rest, '"')) {
            value.kind_ = Kind::string;
            value.text_ = read_string(rest);
        } else if (bool is_object = take(rest, '{'); is_object || take(rest, '[')) {
            value.kind_ = is_object ? Kind::object : Kind::array;
            while (!take(rest, is_object ? '}' : ']')) {
                require(value.items_.empty() || take(rest, ','), "a comma is missing");
                if (is_object) {
                    require(take(rest, '"'), "a key is missing");
                    value.keys_.push_back(read_string(rest));
                    require(take(rest, ':'), "a colon is missing");
                }
                value.items_.push_back(read(rest, depth + 1));
            }
        } else {
            std::string_view word = rest.substr(0, rest.find_first_of(",]} \n\r\t"));
            rest.remove_prefix(word.size());
            value.text_ = word;
            if (!word.empty() && (word[0] == '-' || (word[0] >= '0' && word[0] <= '9'))) value.kind_ = Kind::number;
            else if (word == "true" || word == "false") value.kind_ = Kind::boolean;
            else require(word == "null", "a value is missing");
        }
        return value;
    }
};

// ---- Tensors ----

using Shape = std::vector<int64_t>;

inline size_t element_bytes(std::string_view dtype) {
    if (dtype == "bool" || dtype == "int8" || dtype == "uint8") return 1;
    if (dtype == "int16" || dtype == "uint16" || dtype == "float16" || dtype == "bfloat16") return 2;
    if (dtype == "int32" || dtype == "uint32" || dtype == "float32") return 4;
    if (dtype == "int64" || dtype == "uint64" || dtype == "float64") return 8;
    throw std::invalid_argument("no dtype is called " + std::string(dtype));
}

inline size_t element_count(const Shape& shape) {
    size_t count = 1;
    for (int64_t extent : shape) {
        if (extent < 0 || (extent && count > SIZE_MAX / 16 / static_cast<uint64_t>(extent)))
            throw std::length_error("a shape has a negative extent, or too many elements");
        count *= static_cast<size_t>(extent);
    }
    return count;
}

// Memory that starts as poison, is aligned to 128 bytes, and has a guard band of poison on each side.
class Guarded {
public:
    static constexpr uint8_t poison = 0xA5;
    static constexpr size_t alignment = 128;

    explicit Guarded(size_t bytes, size_t band = 256) : bytes_(bytes), memory_(bytes + 2 * band + alignment, poison) {
        start_ = band + (0 - reinterpret_cast<uintptr_t>(memory_.data() + band)) % alignment;
    }
    Guarded(Guarded&&) = default;
    Guarded& operator=(Guarded&&) = default;

    uint8_t* data() { return memory_.data() + start_; }
    const uint8_t* data() const { return memory_.data() + start_; }
    size_t bytes() const { return bytes_; }
    bool is_held() const { return !memory_.empty(); }  // false once moved from

    // Throws MemoryFault if a band changed.
    void check(const std::string& name) const {
        auto is_poison = [](const uint8_t* from, const uint8_t* to) {
            return from == to || (*from == poison && !std::memcmp(from, from + 1, static_cast<size_t>(to - from) - 1));
        };
        if (!is_poison(memory_.data(), data())) throw MemoryFault("wrote before the start of " + name);
        if (!is_poison(data() + bytes_, memory_.data() + memory_.size()))
            throw MemoryFault("wrote past the end of " + name);
    }

private:
    size_t bytes_, start_;
    std::vector<uint8_t> memory_;
};

// Dense, in C order.
struct Tensor {
    std::string dtype;
    Shape shape;
    Guarded memory;

    Tensor(std::string type, Shape extents)
        : dtype(std::move(type)), shape(std::move(extents)), memory(size() * element_bytes(dtype)) {}
    size_t size() const { return element_count(shape); }
    template <typename T> T* data() { return reinterpret_cast<T*>(memory.data()); }
    template <typename T> const T* data() const { return reinterpret_cast<const T*>(memory.data()); }
};

struct Case {
    std::string id, op;
    std::vector<Tensor> inputs;
    Json params, variant;           // null where the case has none
    std::string output_dtype = {};  // empty for one of the first release's cases
};

// What a case gives. A Tensor converts to it.
struct Answer {
    Tensor output;
    std::string ran_on;  // the target that the engine says computed it
    std::string note;    // added to the message if the output is wrong

    Answer(Tensor&& tensor, std::string target = "", std::string remark = "")
        : output(std::move(tensor)), ran_on(std::move(target)), note(std::move(remark)) {}
};

// An input of an ONNX model. They come in the graph's order.
struct Feed : Tensor {
    std::string name;

    Feed(std::string input, std::string type, Shape extents)
        : Tensor(std::move(type), std::move(extents)), name(std::move(input)) {}
};
using Feeds = std::vector<Feed>;

// A loaded ONNX model. It gives the graph's first output, and may be called more than once.
using Model = std::function<Answer(const Feeds&)>;

// ---- What a program declares ----

// A documented departure from a default rule. Empty `ops` or `dtypes` means all of them.
struct Convention {
    std::string name, source;
    std::vector<std::string> ops = {}, dtypes = {};
    int ulps = 0;
};

struct Greeting {
    std::string device = "cpu";                      // "cuda" makes ranks above 4 `long`
    std::map<std::string, std::string> description;  // "device", "driver", "version", "proof"
    std::map<std::string, std::string> options;      // those in force, for known failures to select by
    std::vector<Convention> conventions;
    std::vector<std::string> features;
    // The dtypes of each operator that it supports, where none means all. It is then given no other case.
    std::map<std::string, std::vector<std::string>> supported_operators;
    bool supports_all_operators = false;  // those of later releases too
    int onnx_opset = 0;                   // for serve_onnx: the highest that it reads
};

namespace detail {

// ---- Writing JSON ----

// The length of the well-formed UTF-8 character at the start, or 0.
inline size_t character_bytes(std::string_view text) {
    auto byte = [&](size_t at) { return at < text.size() ? static_cast<uint8_t>(text[at]) : 0; };
    int lead = byte(0);
    if (lead < 0x80) return 1;
    if (lead < 0xC2 || lead > 0xF4) return 0;
    if (byte(1) < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
    if (byte(1) > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    for (size_t at = 2; at < length; ++at)
        if ((byte(at) & 0xC0) != 0x80) return 0;
    return length;
}

// A driver's message may be any bytes, of any length.
inline std::string spell(std::string_view text) {
    std::string spelt = "\"";
    for (text = text.substr(0, 4000); !text.empty();) {
        size_t length = character_bytes(text);
        if (!length) {
            spelt += "\\ufffd";
        } else if (static_cast<uint8_t>(text[0]) < 0x20 || text[0] == '"' || text[0] == '\\') {
            char escape[8];
            std::snprintf(escape, sizeof escape, "\\u%04x", static_cast<uint8_t>(text[0]));
            spelt += escape;
        } else {
            spelt += text.substr(0, length);
        }
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return spelt + '"';
}
inline std::string spell(int64_t number) { return std::to_string(number); }
inline std::string spell(const Convention& convention);

template <typename T> std::string spell(const std::vector<T>& items) {
    std::string spelt;
    for (const T& item : items) spelt += (spelt.empty() ? "" : ",") + spell(item);
    return '[' + spelt + ']';
}
template <typename T> std::string spell(const std::map<std::string, T>& entries) {
    std::string spelt;
    for (const auto& [key, value] : entries) spelt += (spelt.empty() ? "" : ",") + spell(key) + ':' + spell(value);
    return '{' + spelt + '}';
}
inline std::string spell(const Convention& convention) {
    return R"({"name":)" + spell(convention.name) + R"(,"source":)" + spell(convention.source) +
           R"(,"ops":)" + spell(convention.ops) + R"(,"dtypes":)" + spell(convention.dtypes) +
           R"(,"ulps":)" + spell(convention.ulps) + '}';
}
inline std::string spell(const Greeting& greeting) {
    std::string supported;
    if (greeting.supports_all_operators) supported = R"(,"supported_operators":"all")";
    else if (!greeting.supported_operators.empty())
        supported = R"(,"supported_operators":)" + spell(greeting.supported_operators);
    if (greeting.onnx_opset) supported += R"(,"onnx_opset":)" + spell(greeting.onnx_opset);
    return R"({"type":"hello","protocol":1,"device":)" + spell(greeting.device) +
           R"(,"description":)" + spell(greeting.description) + R"(,"options":)" + spell(greeting.options) +
           R"(,"conventions":)" + spell(greeting.conventions) + R"(,"features":)" + spell(greeting.features) +
           supported + '}';
}

// The status and message keys for the exception that is being handled.
inline std::string spell_failure() {
    auto keys = [](const char* status, const char* message) {
        return R"("status":)" + spell(*message ? status : "error") + R"(,"message":)" +
               spell(*message ? message : "an exception without a reason");
    };
    try { throw; }
    catch (const Unsupported& error) { return keys("unsupported", error.what()); }
    catch (const Fallback& error) { return keys("fallback", error.what()); }
    catch (const MemoryFault& error) { return keys("memory", error.what()); }
    catch (const std::exception& error) { return keys("error", error.what()); }
    catch (...) { return keys("error", "an exception that is no std::exception"); }
}

// ---- The pipe ----

inline int requests = -1, replies = -1;

// From here on the program's own stdout goes to stderr, and its stdin is empty.
inline void take_pipe() {
    requests = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    int nothing = open("/dev/null", O_RDONLY);
    if (requests < 0 || replies < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        throw std::runtime_error(std::string("cannot move stdin and stdout aside: ") + std::strerror(errno));
    close(nothing);
}

// A parent that is gone leaves nothing to do, and nobody to tell.
inline void write_all(std::string_view bytes) {
    while (!bytes.empty()) {
        ssize_t written = write(replies, bytes.data(), std::min<size_t>(bytes.size(), 1 << 30));
        if (written < 0 && errno != EINTR) _exit(1);
        if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
    }
}

// The empty message is a tick.
inline void send(const std::string& message) {
    auto length = static_cast<uint32_t>(message.size());
    write_all(std::string(reinterpret_cast<const char*>(&length), sizeof length) + message);
}

// Fewer bytes only if the pipe closes.
inline std::string read_up_to(size_t count) {
    std::string bytes(count, '\0');
    size_t done = 0;
    while (done < count) {
        ssize_t got = read(requests, &bytes[done], std::min<size_t>(count - done, 1 << 30));
        if (got == 0 || (got < 0 && errno != EINTR)) break;
        if (got > 0) done += static_cast<size_t>(got);
    }
    bytes.resize(done);
    return bytes;
}

inline std::string read_exactly(size_t count) {
    std::string bytes = read_up_to(count);
    if (bytes.size() < count) throw std::runtime_error("the pipe closed in the middle of a request");
    return bytes;
}

inline std::optional<Json> receive() {
    uint32_t length = 0;
    std::string prefix = read_up_to(1);
    if (prefix.empty()) return std::nullopt;
    std::memcpy(&length, (prefix + read_exactly(sizeof length - 1)).data(), sizeof length);
    if (length > 64 << 20) throw std::runtime_error("stdin holds no request: start this program through opsweep");
    return Json::parse(read_exactly(length));
}

// ---- A batch ----

using Run = std::function<Answer(Case&)>;
using Inputs = std::vector<std::string_view>;

inline std::string_view take_bytes(std::string_view& payload, size_t bytes) {
    if (bytes > payload.size()) throw std::runtime_error("a batch has fewer bytes than its shapes need");
    std::string_view taken = payload.substr(0, bytes);
    payload.remove_prefix(bytes);
    return taken;
}

// The payload is input 0 of every case, then input 1, and so on.
inline std::vector<Inputs> split_inputs(const Json& batch, std::string_view payload) {
    const auto &cases = batch["cases"].items(), &dtypes = batch["dtypes"].items();
    std::vector<Inputs> inputs(cases.size());
    for (size_t operand = 0; operand < dtypes.size(); ++operand) {
        for (size_t number = 0; number < cases.size(); ++number) {
            Shape shape = cases[number]["shapes"].items().at(operand).integers();
            inputs[number].push_back(take_bytes(payload, element_count(shape) * element_bytes(dtypes[operand].text())));
        }
    }
    return inputs;
}

inline Case make_case(const Json& batch, const Json& described, const Inputs& inputs) {
    auto optional = [&](const char* key) { return described.has(key) ? described[key] : Json(); };
    Case made{described["id"].text(), batch["op"].text(), {}, optional("params"), optional("variant")};
    for (size_t n = 0; n < inputs.size(); ++n) {
        made.inputs.emplace_back(batch["dtypes"].items()[n].text(), described["shapes"].items()[n].integers());
        std::memcpy(made.inputs[n].memory.data(), inputs[n].data(), inputs[n].size());
    }
    if (described.has("output_dtype")) made.output_dtype = described["output_dtype"].text();
    return made;
}

inline void check_input(const Guarded& memory, std::string_view original, const std::string& name) {
    memory.check(name);
    if (std::memcmp(memory.data(), original.data(), original.size())) throw MemoryFault("changed " + name);
}

inline void check_inputs(const Case& ran, const Inputs& originals) {
    bool has_alias = ran.variant.has("alias") && !ran.variant["alias"].is_null();
    for (size_t n = 0; n < originals.size(); ++n) {
        // The aliased input is the output: it changes, and the program may have moved it into its answer.
        if (has_alias && ran.variant["alias"].integer() == static_cast<int64_t>(n)) continue;
        std::string name = "input " + std::to_string(n);
        const Guarded& memory = ran.inputs.at(n).memory;
        if (!memory.is_held()) throw std::logic_error(name + " was moved from, and the case has no such alias");
        check_input(memory, originals[n], name);
    }
}

// Gives a case's result, and appends its bytes to `outputs`.
inline std::string describe(const Answer& answer, const Json& described, std::string& outputs) {
    const Tensor& output = answer.output;
    output.memory.check("the output");
    size_t bytes = output.memory.bytes();
    if (bytes > static_cast<size_t>(described["max_bytes"].integer())) bytes = 0;
    std::string result = R"({"dtype":)" + spell(output.dtype) + R"(,"shape":)" + spell(output.shape) +
                         R"(,"bytes":)" + std::to_string(bytes);
    if (!answer.ran_on.empty()) result += R"(,"ran_on":)" + spell(answer.ran_on);
    if (!answer.note.empty()) result += R"(,"note":)" + spell(answer.note);
    outputs.append(output.data<char>(), bytes);
    return result + '}';
}

// `answer` is given the number of each case in turn.
inline void reply(const Json& batch, const std::function<Answer(size_t)>& answer) {
    const auto& cases = batch["cases"].items();
    std::string results, outputs;
    for (size_t number = 0; number < cases.size(); ++number) {
        send("");
        results += number ? "," : "";
        try {
            results += describe(answer(number), cases[number], outputs);
        } catch (...) {
            results += '{' + spell_failure() + '}';
        }
    }
    send(R"({"type":"results","batch":)" + spell(batch["batch"].integer()) + R"(,"bytes":)" +
         std::to_string(outputs.size()) + R"(,"results":[)" + results + "]}");
    write_all(outputs);
}

inline void run_batch(const Run& run, const Json& batch, std::string_view payload) {
    std::vector<Inputs> inputs = split_inputs(batch, payload);
    reply(batch, [&](size_t number) {
        Case current = make_case(batch, batch["cases"].items()[number], inputs[number]);
        Answer answer = run(current);
        check_inputs(current, inputs[number]);
        return answer;
    });
}

// ---- A batch of ONNX models ----

using Load = std::function<Model(const std::string&)>;

inline size_t feed_bytes(const Json& feed) {
    return element_count(feed["shape"].integers()) * element_bytes(feed["dtype"].text());
}

inline Answer run_once(const Model& model, const Json& run, std::string_view& payload) {
    Feeds feeds;
    Inputs originals;
    for (const Json& feed : run.items()) {
        originals.push_back(take_bytes(payload, feed_bytes(feed)));
        feeds.emplace_back(feed["name"].text(), feed["dtype"].text(), feed["shape"].integers());
        std::memcpy(feeds.back().memory.data(), originals.back().data(), originals.back().size());
    }
    Answer answer = model(feeds);
    for (size_t n = 0; n < feeds.size(); ++n) check_input(feeds[n].memory, originals[n], "input " + feeds[n].name);
    return answer;
}

// The payload is the first case's model and the feeds of each of its runs, then the next case's, and so on.
inline void run_models(const Load& load, const Json& batch, std::string_view payload) {
    if (batch["type"].text() != "models") throw std::runtime_error("this release of opsweep sends no ONNX models");
    Inputs parts;
    for (const Json& described : batch["cases"].items()) {
        auto bytes = static_cast<size_t>(described["model_bytes"].integer());
        for (const Json& run : described["runs"].items())
            for (const Json& feed : run.items()) bytes += feed_bytes(feed);
        parts.push_back(take_bytes(payload, bytes));
    }
    reply(batch, [&](size_t number) {
        const Json& described = batch["cases"].items()[number];
        std::string_view rest = parts[number];
        // It outlives the loaded model, which may point into it.
        std::string content(take_bytes(rest, static_cast<size_t>(described["model_bytes"].integer())));
        Model model = load(content);
        std::optional<Answer> last;
        for (const Json& run : described["runs"].items()) last = run_once(model, run, rest);
        return std::move(last.value());
    });
}

// ---- The loop ----

inline bool greet(const std::function<void(Greeting&)>& start) try {
    Greeting greeting;
    start(greeting);
    send(spell(greeting));
    return true;
} catch (const BadOption& error) {
    send(R"({"type":"unavailable","bad_usage":true,"message":)" + spell(error.what()) + '}');
    return false;
} catch (const std::exception& error) {
    send(R"({"type":"unavailable","message":)" + spell(error.what()) + '}');
    return false;
}

inline int serve_batches(const std::function<void(Greeting&)>& start,
                         const std::function<void(const Json&, std::string_view)>& answer) try {
    take_pipe();
    if (!greet(start)) return 1;
    while (std::optional<Json> batch = receive())
        answer(*batch, read_exactly(static_cast<size_t>((*batch)["bytes"].integer())));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "opsweep.hpp: %s\n", error.what());
    return 1;
}

}  // namespace detail

// While one of these lives, time counts against the limit for builds, not the one for a case.
// Make it inside a case, on the thread that runs the case, and one at a time.
class Building {
public:
    explicit Building(std::string_view what) { detail::send(R"({"type":"building","what":)" + detail::spell(what) + '}'); }
    ~Building() { detail::send(R"({"type":"built"})"); }
    Building(const Building&) = delete;
    Building& operator=(const Building&) = delete;
};

// Call this first in main, and return what it returns. `start` opens the device and fills in the greeting; if it
// throws, the backend is unavailable. `run` computes one case.
inline int serve(const std::function<void(Greeting&)>& start, const detail::Run& run) {
    return detail::serve_batches(start, [&](const Json& batch, std::string_view payload) {
        detail::run_batch(run, batch, payload);
    });
}

// In place of serve, for an engine that reads ONNX. `load` takes the bytes of one case's model.
inline int serve_onnx(const std::function<void(Greeting&)>& start, const detail::Load& load) {
    auto start_for_onnx = [&](Greeting& greeting) {
        greeting.onnx_opset = 18;
        greeting.features = {"axes", "constants", "opsets", "reruns"};
        start(greeting);
    };
    return detail::serve_batches(start_for_onnx, [&](const Json& batch, std::string_view payload) {
        detail::run_models(load, batch, payload);
    });
}

}  // namespace opsweep

#endif
