package planner

import (
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/patch/expand"
)

// This file answers the questions that package undo has when it works out a field's earlier value.

// contentDryRun lets package undo ask what the server fills in.
func contentDryRun(server Server) undo.DryRun {
	return func(content map[string]any) (map[string]any, error) {
		stored, err := server.DryRunContent(content)
		if err != nil {
			return nil, err
		}
		return undo.ContentOf(stored), nil
	}
}

// meansTheSameOn returns the check of whether a patch that depends on the object comes to the same fields on other content.
func meansTheSameOn(in expand.Input, digest string) func(map[string]any) bool {
	if !expand.DependsOnObject(in.Patch) {
		return nil
	}
	return func(content map[string]any) bool {
		in.Base = content
		again, err := expand.Expand(in)
		return err == nil && again.Digest == digest
	}
}
