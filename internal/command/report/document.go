package report

import (
	"io"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// document is what -o json and -o yaml print. Scripts depend on its keys.
type document struct {
	ExitCode  problem.Class `json:"exitCode"`
	Error     string        `json:"error,omitempty"`
	Unchecked bool          `json:"unchecked,omitempty"`
	Results   []entry       `json:"results"`
}

type entry struct {
	object.Ref
	Context      string         `json:"context,omitempty"`
	Stage        int            `json:"stage,omitempty"`
	Batch        int            `json:"batch,omitempty"`
	Patch        string         `json:"patch,omitempty"`
	FieldManager string         `json:"fieldManager,omitempty"`
	Policy       string         `json:"policy,omitempty"`
	Action       fleet.Action   `json:"action,omitempty"`
	State        verdict.State  `json:"state,omitempty"`
	Message      string         `json:"message,omitempty"`
	Notes        []string       `json:"notes,omitempty"`
	Changes      []change       `json:"changes,omitempty"`
	Conflicts    []change       `json:"conflicts,omitempty"`
	Standing     fleet.Standing `json:"standing,omitempty"`
	AppliedAt    time.Time      `json:"appliedAt,omitzero"`
	AppliedBy    string         `json:"appliedBy,omitempty"`
	Commit       string         `json:"commit,omitempty"`
	Drifted      []change       `json:"drifted,omitempty"`
	PatchSet     string         `json:"patchSet,omitempty"`
	Origin       string         `json:"origin,omitempty"`
	File         string         `json:"file,omitempty"`
	Reason       string         `json:"reason,omitempty"`
	Fields       []patchedField `json:"fields,omitempty"`
	Captured     string         `json:"captured,omitempty"`
	Error        string         `json:"error,omitempty"`
	Diagnosis    []wait.Finding `json:"diagnosis,omitempty"`
}

// change is a changed, conflicting or drifted field. From and To are nil where the field is absent.
type change struct {
	Path    string `json:"path"`
	Manager string `json:"manager,omitempty"`
	Patch   string `json:"patch,omitempty"`
	From    *any   `json:"from,omitempty"`
	To      *any   `json:"to,omitempty"`
}

func (s scrubber) document(outcome fleet.Outcome) (string, error) {
	return toJSON(document{ExitCode: outcome.Class(), Error: s.error(outcome.Err), Unchecked: outcome.Unchecked, Results: mapped(outcome.Results, s.entry)}, "  ")
}

func (s scrubber) writeDocument(out io.Writer, outcome fleet.Outcome, format Format) error {
	text, err := s.document(outcome)
	if err == nil && format == YAML {
		text, err = jsonToYAML(text)
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, text)
	return err
}

// scrubber redacts the free text of results. Thousands of them mostly repeat a few texts, so it remembers.
type scrubber struct {
	secrets *object.Redactor
	known   map[string]string
}

func (o Options) newScrubber() scrubber { return scrubber{o.Secrets, map[string]string{}} }

func (s scrubber) text(text string) string {
	if _, ok := s.known[text]; !ok {
		s.known[text] = s.secrets.Redact(text)
	}
	return s.known[text]
}

func (s scrubber) error(err error) string {
	if err == nil {
		return ""
	}
	return s.text(err.Error())
}

func (s scrubber) entry(result *fleet.Result) entry {
	return entry{
		Ref: result.Ref, Context: result.Context, Stage: result.Stage, Batch: result.Batch,
		Patch: result.Patch, FieldManager: result.FieldManager, Policy: result.Policy,
		Action: result.Action, State: result.State, Message: s.text(result.Message), Notes: mapped(result.Notes, s.text),
		Changes: mapped(result.Changes, s.change), Conflicts: mapped(result.Conflicts, s.conflict),
		Origin: s.text(result.Source.Origin), File: s.text(result.Source.File),
		PatchSet: result.PatchSet, Reason: s.text(result.Reason), Fields: mapped(result.Fields, s.patchedField),
		Standing: result.Standing, AppliedAt: result.Applied.UTC().Truncate(time.Second), AppliedBy: s.text(result.AppliedBy), Commit: s.text(result.Commit),
		Drifted: mapped(result.Drifted, func(drift fleet.Drift) change {
			return change{Path: drift.Path, Manager: drift.Manager, Patch: drift.Patch}
		}),
		Captured: result.Captured, Error: s.error(result.Err), Diagnosis: mapped(result.Diagnosis, s.finding),
	}
}

func (s scrubber) change(c fleet.Change) change {
	return change{Path: c.Path, From: s.cell(c.From), To: s.cell(c.To)}
}

func (s scrubber) conflict(c fleet.Conflict) change {
	conflict := s.change(c.Change)
	conflict.Manager = c.Manager
	return conflict
}

func (s scrubber) cell(cell fields.Cell) *any {
	switch {
	case !cell.Present:
		return nil
	case cell.Sum != "":
		return new(any("sha256:" + cell.Sum))
	}
	return new(mapStrings(cell.Value, s.text))
}

func (s scrubber) finding(finding wait.Finding) wait.Finding {
	finding.Message = s.text(finding.Message)
	finding.Events = mapped(finding.Events, func(event wait.Event) wait.Event {
		return wait.Event{Reason: event.Reason, Message: s.text(event.Message)}
	})
	if len(finding.Logs) > 0 {
		// Together, since a value may span lines.
		finding.Logs = strings.Split(s.text(strings.Join(finding.Logs, "\n")), "\n")
	}
	return finding
}
