// Loaded into every Node that verify starts, it switches on Jest's and Vitest's JSON. It is also node:test's reporter.
const fs = require("fs");
const path = require("path");
const { argv, env } = process;

const isWithinATest = env.BURNISH_WITHIN_A_TEST || env.PYTEST_CURRENT_TEST || env.NODE_TEST_CONTEXT;
const newReport = () => `${__dirname}/results/${require("crypto").randomBytes(8).toString("hex")}.json`;
const stopsEarly = argv.some((word) => /^(--bail|-b$)/.test(word));
const line = (...row) => JSON.stringify(row) + "\n";
const isPlainScript = (source) => /["'](node:)?assert\b/.test(source) && !source.includes("node:test");
const suiteOf = (file, ...groups) => [path.relative(".", file), ...groups].join(" > ");

// After the runner's own handlers, one of which may set the exit code.
function atExit(last) {
  const emit = process.emit;
  process.emit = function (event, ...rest) {
    const wasHeard = emit.call(this, event, ...rest);
    if (event === "exit") last();
    return wasHeard;
  };
}

// These have the exit code of a failed test, and are in no report.
const OTHER_FAULTS = /coverage.*(not meet.* threshold|threshold.* not met)|Vitest caught \d+ unhandled error/i;
let failsOtherwise = false;

function goOnAfterFailedTests() {
  if (process.exitCode) fs.writeFileSync(`${__dirname}/tests-failed`, "");
  if (process.exitCode === 1 && !stopsEarly && !failsOtherwise) process.exitCode = 0;
}

if (isWithinATest) {
  env.BURNISH_WITHIN_A_TEST = "1";
} else {
  env.PATH = `${__dirname}/bin/node:${env.PATH}`; // npm is a Node program, and its scripts start Node again.
  const isVitest = /\/vitest(\.mjs)?$/.test(argv[1]);
  const isJest = /\/(jest|jest\.js|react-scripts\/scripts\/test\.js)$/.test(argv[1]);
  const isRun = env.NODE_OPTIONS?.includes("--test-reporter") && fs.existsSync(argv[1]) && fs.statSync(argv[1]).isFile();
  if (isVitest || isJest || (isRun && fs.readFileSync(argv[1]).includes("node:test"))) env.BURNISH_WITHIN_A_TEST = "1";
  if ((isVitest || isJest) && !argv.some((word) => /^--(outputFile|json$|listTests)/.test(word))) {
    const report = newReport();
    const own = argv.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
    const flags = isJest ? ["--json", `--outputFile=${report}`] : [...own, "--reporter=json", `--outputFile.json=${report}`];
    argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...flags, ...(stopsEarly ? [] : ["--bail=0"]));
    for (const stream of [process.stdout, process.stderr]) {
      const write = stream.write.bind(stream);
      stream.write = (text, ...rest) => ((failsOtherwise ||= OTHER_FAULTS.test(text)), write(text, ...rest));
    }
    atExit(() => {
      if (!fs.existsSync(report)) return;
      const lines = [...jestLines(report)];
      fs.writeFileSync(`${report}l`, lines.join(""));
      if (lines.some((one) => JSON.parse(one)[2] === "failed")) goOnAfterFailedTests();
    });
  }
}

function* jestLines(report) {
  for (const file of JSON.parse(fs.readFileSync(report, "utf8")).testResults) {
    const isExplained = file.assertionResults.some((test) => test.status === "failed");
    if (file.status === "failed" && !isExplained) yield line("", suiteOf(file.name), "failed", file.message);
    for (const test of file.assertionResults) {
      const result = ["passed", "failed"].includes(test.status) ? test.status : "skipped";
      yield line(suiteOf(file.name, ...test.ancestorTitles), test.title, result, (test.failureMessages || []).join("\n"));
    }
  }
}

// Each run has a file of its own, since one script may start several with the same destination.
module.exports = async function* (events) {
  env.BURNISH_WITHIN_A_TEST = "1";
  const report = fs.openSync(isWithinATest ? "/dev/null" : `${newReport()}l`, "w");
  for await (const one of nodeLines(events)) fs.writeSync(report, one);
};

async function* nodeLines(events) {
  const groups = [];
  let hasFailed = false;
  atExit(() => hasFailed && !isWithinATest && goOnAfterFailedTests());
  for await (const { type, data } of events) {
    if (type === "test:start") groups[data.nesting] = data.name;
    if (type === "test:diagnostic") failsOtherwise ||= OTHER_FAULTS.test(data.message);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const isSuite = data.details.type === "suite";
    if (isSuite && (type === "test:pass" || data.details.error.failureType === "subtestsFailed")) continue;
    const result = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
    hasFailed ||= result === "failed";
    const message = String(data.details.error?.cause ?? "");
    if (isSuite) {
      yield line("", suiteOf(data.file ?? ".", ...groups.slice(0, data.nesting + 1)), result, message);
    } else if (path.resolve(data.name) !== data.file) {
      yield line(suiteOf(data.file ?? ".", ...groups.slice(0, data.nesting)), data.name, result, message);
    } else if (result === "failed") {
      yield line("", suiteOf(data.file), result, message); // A file that ran no test is shown as one.
    } else if (isPlainScript(fs.readFileSync(data.file, "utf8"))) {
      yield line(suiteOf(data.file), "its assertions", result, message);
    }
  }
}
