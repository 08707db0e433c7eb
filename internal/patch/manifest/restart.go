package manifest

import (
	"errors"
	"fmt"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/yamldoc"
)

const restartKey = ownPrefix + "restart"

// setRestart reads a truth, or workloads: as a YAML list, or in one string with or without brackets, as kustomize needs it.
func (s *Settings) setRestart(text string) error {
	if given, ok := yamldoc.Boolean(text); ok {
		s.Restart = &given
		return nil
	}
	s.RestartNamed = nil
	for written := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("[]\"', \t\n", r) }) {
		name, ok := kinds.ParseWorkload(written)
		if !ok {
			return fmt.Errorf("must be true, false, or a list of Deployments, StatefulSets and DaemonSets such as [deploy/coredns], and %q is none of these", written)
		}
		s.RestartNamed = append(s.RestartNamed, name)
	}
	if len(s.RestartNamed) == 0 {
		return errors.New("names no workload; write true, or a list such as [deploy/coredns]")
	}
	return nil
}
