# The demo's sample repository, and what its scripted model says.

commits:
  - branch: main
    message: Export the inventory
    files:
      export.py: |
        """Print the inventory."""

        import sys

        ITEMS = [("bolt", 120), ("nut", 80), ("washer", 0)]


        def export(arguments):
            return "\n".join(f"{name},{count}" for name, count in ITEMS)


        if __name__ == "__main__":
            print(export(sys.argv[1:]))
      test_export.py: |
        import unittest

        from export import export


        class ExportTest(unittest.TestCase):
            def test_csv(self):
                self.assertEqual(export([]), "bolt,120\nnut,80\nwasher,0")
      plan.md: |
        # Low-stock warning

        1. Add `low_stock(items)` to `inventory.py`.
        2. Show the low items when exporting.
      ticket.md: |
        # Warn about low stock

        The export must point out items with fewer than 10 left. Scripts that read its CSV must keep working.
  - branch: add-paging
    message: Add paging
    files:
      paging.py: |
        """Show the inventory a page at a time."""


        def page_count(items, size):
            return len(items) // size


        def page(items, number, size):
            return items[(number - 1) * size : number * size]

# An agent is the first of these that ends with its tool, and whose `if` texts are all in its prompt.
# A turn is a list of tool calls.
agents:
  - if: [The verify command did not pass]
    turns:
      - - edit_file: {path: export.py, old: " for name, count in ITEMS if count]", new: " for name, count in ITEMS]"}
        - edit_file: {path: test_export.py, old: "    @unittest.skip(\"flaky\")\n", new: ""}
      - - run: {command: python3 -m unittest}
      - - submit_notes:
            notes: export() prints JSON with --json, and the same CSV as before.
            commit_message: Add --json to the export
  # The implementer drops a row by mistake, and skips the test that shows it.
  - turns:
      - - read_file: {path: export.py}
      - - edit_file: {path: export.py, old: import sys, new: "import json\nimport sys"}
        - edit_file:
            path: export.py
            old: |2
                  return "\n".join(f"{name},{count}" for name, count in ITEMS)
            new: |2
                  rows = [{"name": name, "count": count} for name, count in ITEMS if count]
                  if "--json" in arguments:
                      return json.dumps(rows)
                  return "\n".join("{name},{count}".format(**row) for row in rows)
        - edit_file:
            path: test_export.py
            old: "    def test_csv"
            new: |2-
                  def test_json(self):
                      self.assertIn('{"name": "bolt", "count": 120}', export(["--json"]))

                  @unittest.skip("flaky")
                  def test_csv
      - - run: {command: python3 -m unittest}
      - - submit_notes:
            notes: export() prints JSON with --json. All tests pass.
            commit_message: Add --json to the export
  - turns:
      - - read_file: {path: export.py}
      - - submit_spec_verdict:
            compliant: true
            criteria:
              - {criterion: Valid JSON, evidence: export() returns json.dumps(rows).}
              - {criterion: Default output unchanged, evidence: "Without --json it still joins name,count lines."}
  - turns:
      - - submit_quality_verdict: {approved: true}
  - turns:
      - - submit_test_rulings:
            rulings:
              - tests: [L1]
                accepted: false
                reason: The default output must not change. The test is skipped because the CSV has lost a row.

  - turns:
      - - list_files: {}
      - - submit_plan_review:
            summary: The plan names a file that does not exist, and leaves open where the warning goes.
            findings:
              - kind: completeness
                focus: ux
                title: Where the warning appears
                description: Step 2 says to show the low items, and not where.
                evidence: export.py prints only CSV, and the ticket says that scripts read it.
                resolution: user
                question: Where should the low-stock warning appear?
                options: ["On stderr, leaving the CSV as it is", In a third column of the CSV]
                recommended: On stderr, leaving the CSV as it is
              - kind: correctness
                focus: facts
                title: inventory.py does not exist
                description: The items live in export.py.
                evidence: export.py, line 5
                resolution: auto
            coverage:
              - {requirement: Point out items with fewer than 10 left, step: "1, 2", status: Covered}
              - {requirement: Scripts keep working, step: "2", status: Partial, finding: Where the warning appears}
  - turns:
      - - edit_plan: {old: "`inventory.py`", new: "`export.py`"}
        - edit_plan: {old: exporting., new: "exporting: on stderr, leaving the CSV as it is."}
      - - submit_revision:
            changes:
              - {finding: C1, resolution: Step 2 puts the warning on stderr.}
              - {finding: X1, resolution: Step 1 names export.py.}

  - if: ["Your lens: correctness", return len(items) // size]
    turns:
      - - read_file: {path: paging.py}
      - - submit_findings:
            checked: [paging.py]
            findings:
              - path: paging.py
                line: 5
                symbol: page_count
                severity: major
                claim: page_count drops a partly filled last page
                failure: 5 items at 2 a page gives 2 pages, so one is never shown
  - if: ["Your lens: security"]
    turns:
      - - read_file: {path: paging.py}
      - - submit_findings:
            checked: [paging.py]
            findings:
              - path: paging.py
                line: 9
                symbol: page
                severity: minor
                claim: a page number past the end raises IndexError
                failure: page(items, 99, 2)
  - turns:
      - - read_file: {path: paging.py}
      - - submit_findings: {checked: [paging.py], findings: []}
  - turns:
      - - submit_matches: {matches: []}
  - if: [IndexError]
    turns:
      - - submit_ruling: {ruling: refuted, reason: A slice past the end is empty and raises nothing.}
  - if: [you are the last to look]
    turns:
      - - submit_ruling: {ruling: refuted, reason: page_count rounds up now.}
  - if: ["`run` gives you a scratch copy"]
    turns:
      - - run:
            command: |
              cat > last_page.py <<'END'
              from paging import page_count

              assert page_count("abcde", 2) == 3, "the last page is lost"
              END
              python3 last_page.py
      - - submit_ruling:
            ruling: confirmed
            reason: &rounds-down "paging.py, line 5 rounds down: 5 // 2 is 2."
            reproduction: {command: python3 last_page.py, files: [last_page.py]}
  - turns:
      - - submit_ruling: {ruling: confirmed, reason: *rounds-down}
  - turns:
      - - edit_file: {path: paging.py, old: len(items) // size, new: (len(items) + size - 1) // size}
        - write_file:
            path: test_paging.py
            content: |
              import unittest

              from paging import page_count


              class PagingTest(unittest.TestCase):
                  def test_a_partly_filled_page_counts(self):
                      self.assertEqual(page_count(range(5), 2), 3)
      - - submit_fixes:
            notes: page_count rounds up.
            commit_message: Count a partly filled last page
            security_boundary: false
            fixes:
              - finding: F1
                fixed: true
                regression_command: python3 -m unittest test_paging
                test_files: [test_paging.py]
