package run

import (
	"context"

	"kpatch.io/kpatch/internal/manifest"
)

func (s *state) hasInput() bool { return len(s.Input.Files)+len(s.Input.Inline) > 0 }

func (s *state) namesPatch() bool { return s.Flags.Name != "" || s.Flags.FieldManager != "" }

// readPatches returns one empty patch for a command that has only targets.
func (s *state) readPatches(ctx context.Context) []*manifest.Patch {
	if !s.hasInput() {
		return []*manifest.Patch{{}}
	}
	s.Input.Fragments = len(s.Targets) > 0
	patches, err := readUnlessStopped(ctx, s.Input)
	s.fail(err)
	s.deadline = s.Began
	for _, patch := range patches {
		for _, warning := range patch.Warnings {
			s.Observer.Warn(Warning{At: warning.At, Text: warning.Text})
		}
		if deadline := s.deadlineOf(patch); deadline.After(s.deadline) {
			s.deadline = deadline
		}
	}
	return patches
}

// readUnlessStopped lets a signal end a read that would block, such as that of a terminal or a pipe.
func readUnlessStopped(ctx context.Context, in manifest.Input) ([]*manifest.Patch, error) {
	var patches []*manifest.Patch
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		patches, err = manifest.Read(in)
	}()
	select {
	case <-done:
		return patches, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// readQueries reads the input. It reports false if anything is wrong with that.
func (s *state) readQueries(ctx context.Context) ([]*query, bool) {
	patches := s.readPatches(ctx)
	if len(patches) == 0 {
		return nil, false
	}
	queries, err := s.queriesFor(patches)
	if s.fail(err); len(s.errs) > 0 {
		s.skip(queries)
	}
	return queries, len(s.errs) == 0
}
