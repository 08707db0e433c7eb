package main

import (
	"errors"
	"io"
	"os"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/custom"
)

const maxRulesSize = 3 << 20

// readRules reads the files of --rules. A later file's rule wins.
func (r *runner) readRules() error {
	var faults []error
	for _, path := range r.ruleFiles {
		rules, err := readRulesFile(path)
		r.request.Rules, faults = r.request.Rules.Merge(rules), append(faults, err)
	}
	return errors.Join(faults...)
}

func readRulesFile(path string) (*custom.Rules, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, problem.New(problem.Invalid, "cannot read --rules: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxRulesSize+1))
	if err != nil {
		return nil, problem.New(problem.Invalid, "cannot read --rules: %w", err)
	}
	if len(data) > maxRulesSize {
		return nil, problem.At(problem.Position{File: path}, problem.Invalid, "the rules are larger than 3 MiB: split the file, and repeat --rules")
	}
	return custom.ParseRules(path, data)
}
