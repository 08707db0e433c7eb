package report

import (
	"errors"
	"os"

	"kpatch.io/kpatch/internal/fleet"
)

// GitHub drops a step's whole summary past this size, whoever wrote to it.
const maxStepSummary = 1 << 20

// stepSummary is the table of results on the page of a GitHub Actions run.
type stepSummary struct{ *printer }

func (s stepSummary) write(outcome fleet.Outcome) (err error) {
	if s.GitHub == nil || s.GitHub.SummaryFile == "" || s.Layout == Manifests {
		return nil
	}
	file, err := os.OpenFile(s.GitHub.SummaryFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	room := maxStepSummary - int(info.Size())
	summary := s.published().table(outcome, room)
	if len(summary) >= room {
		return errors.New("it has reached GitHub's limit of 1 MiB")
	}
	_, err = file.WriteString(summary)
	return err
}
