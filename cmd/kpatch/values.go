package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

// value is a flag that touches its destination only when it is given.
type value struct {
	kind string
	set  func(string) error
}

func (v value) Set(text string) error { return v.set(text) }
func (v value) Type() string          { return v.kind }
func (v value) String() string        { return "" }

func parsed[T any](into *T, parse func(string) (T, error)) value {
	return value{"string", func(text string) (err error) {
		*into, err = parse(text)
		return err
	}}
}

// checked refuses an empty text too, which is mostly a shell variable that was not set.
func checked(into *string, check func(string) error) value {
	return parsed(into, func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			return "", errors.New("it is empty; give a value or leave the flag out")
		}
		return text, check(text)
	})
}

func optionalBool(flags *pflag.FlagSet, into **bool, name, usage string) {
	flag := parsed(into, func(text string) (*bool, error) {
		on, err := strconv.ParseBool(text)
		return &on, err
	})
	flag.kind = "bool"
	flags.VarPF(flag, name, "", usage).NoOptDefVal = "true"
}

func predicates(into *[]predicate.Predicate, allowExistence bool) value {
	return value{"stringArray", func(text string) error {
		predicate, err := predicate.Parse(text)
		if err == nil && !allowExistence && predicate.IsAboutExistence() {
			return errors.New("only wait --for takes create and delete; to wait for a missing target, pass --wait-for-target")
		}
		*into = append(*into, predicate)
		return err
	}}
}

func checkSelector(text string) error {
	_, err := labels.Parse(text)
	return err
}

func parseNamespaceSelector(text string) (*string, error) {
	return new(strings.TrimSpace(text)), checkSelector(text)
}

func checkFieldSelector(text string) error {
	selector, err := fields.ParseSelector(text)
	if err == nil && selector.Empty() {
		return errors.New("it would match every object; write one such as spec.nodeName=node-1, or use --all")
	}
	return err
}

// parseTimeout takes a negative value as a week, as kubectl wait does.
func parseTimeout(text string) (*time.Duration, error) {
	timeout, err := manifest.ParseDuration(text)
	if timeout < 0 {
		timeout = 7 * 24 * time.Hour
	}
	return &timeout, err
}

func parseGrace(text string) (time.Duration, error) {
	grace, err := manifest.ParseDuration(text)
	if grace < 0 {
		return 0, errors.New("it cannot be negative; to never fail early, pass --fail-fast=false")
	}
	return grace, err
}

func parseStableFor(text string) (*time.Duration, error) {
	margin, err := manifest.ParseDuration(text)
	if margin < 0 {
		return nil, errors.New("it cannot be negative; 0 turns the margin off")
	}
	return &margin, err
}

func parseConcurrency(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number, at least 1")
	}
	return n, nil
}

func parseDryRun(text string) (fleet.DryRun, error) {
	switch mode := fleet.DryRun(text); mode {
	case fleet.ServerDryRun, fleet.ClientDryRun:
		return mode, nil
	case "none":
		return fleet.NoDryRun, nil
	}
	return "", errors.New("write server, client or none")
}

func parseFormat(text string) (report.Format, error) {
	switch format := report.Format(text); format {
	case report.JSON, report.YAML, report.Name, report.Markdown:
		return format, nil
	}
	return "", errors.New("write json, yaml, name or markdown")
}
