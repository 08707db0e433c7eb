package custom

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
	"kpatch.io/kpatch/internal/yamldoc"
)

const ruleShape = "write a list of rules, each with apiVersion, kind and current"

var (
	ruleKeys = []string{"apiVersion", "kind", "current", "inProgress", "failed", "failing", "held", "unverified", "stale", "message"}
	// ruleAPIVersion captures the group. The core group's versions stand alone.
	ruleAPIVersion = regexp.MustCompile(`^(?:((?:\*\.)?[a-z0-9][a-z0-9.-]*)/(?:\*|[a-z0-9]+)|v1)$`)
	yamlErrorLine  = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?(?:line (\d+): )?(.*)`)
)

// ParseRules reads the content of a --rules file and compiles every expression in it.
func ParseRules(file string, data []byte) (*Rules, error) {
	rules, err := rulesFile(file).read(data)
	if err != nil {
		return nil, err
	}
	var faults []error
	for _, rule := range slices.SortedFunc(maps.Values(rules.byKind), func(a, b *celRule) int { return a.at.Line - b.at.Line }) {
		rule.fromUser = true
		faults = append(faults, rule.compile())
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return rules, nil
}

// rulesFile is the name of a file of rules, for its errors.
type rulesFile string

func (f rulesFile) errorAt(line int, format string, args ...any) error {
	return problem.At(problem.Position{File: string(f), Line: line}, problem.Invalid, format, args...)
}

const yamlRemedy = "fix the YAML (an expression is safest on its own line, after >-)"

func (f rulesFile) yamlError(err error) error {
	parts := yamlErrorLine.FindStringSubmatch(err.Error())
	if parts == nil {
		return f.errorAt(0, "%w", err)
	}
	line, _ := strconv.Atoi(parts[1])
	return f.errorAt(line, "%s; %s", parts[2], yamlRemedy)
}

// read checks the shape of the rules, and leaves each to be compiled when it is first used.
func (f rulesFile) read(data []byte) (*Rules, error) {
	entries, err := f.entries(data)
	if err != nil {
		return nil, err
	}
	rules := &Rules{byKind: map[schema.GroupKind]*celRule{}}
	for _, entry := range entries {
		rule, err := f.rule(entry)
		if err != nil {
			return nil, err
		}
		if earlier := rules.byKind[rule.kind]; earlier != nil {
			return nil, f.errorAt(entry.Line, "line %d already has a rule for this group and kind; keep one, which serves every version", earlier.at.Line)
		}
		rules.byKind[rule.kind] = rule
	}
	return rules, nil
}

// entries returns the items of the lists in all the documents.
func (f rulesFile) entries(data []byte) ([]*yaml.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, f.yamlError(err)
	}
	documents, fault := yamldoc.ParseYAML(string(text))
	if fault != nil {
		return nil, f.errorAt(fault.Line, "%s; %s", fault.Reason, yamlRemedy)
	}
	var entries []*yaml.Node
	for _, document := range documents {
		list := document.Content[0]
		if list.Kind == yaml.MappingNode && len(list.Content) == 2 && list.Content[0].Value == "healthCheckExprs" {
			list = list.Content[1]
		}
		if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
			return nil, f.errorAt(list.Line, "this is not a list; %s", ruleShape)
		}
		entries = append(entries, list.Content...)
	}
	if len(entries) == 0 {
		return nil, f.errorAt(0, "there is no rule; %s", ruleShape)
	}
	return entries, nil
}

func (f rulesFile) rule(entry *yaml.Node) (*celRule, error) {
	values, err := f.values(entry)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"apiVersion", "current"} {
		if _, ok := values[key]; !ok {
			return nil, f.errorAt(entry.Line, "the rule has no %s; %s", key, ruleShape)
		}
	}
	apiVersion := values["apiVersion"]
	group := ruleAPIVersion.FindStringSubmatch(apiVersion.Value)
	if group == nil {
		return nil, f.errorAt(apiVersion.Line, "bad apiVersion %q; write GROUP/VERSION, such as cert-manager.io/v1", apiVersion.Value)
	}
	rule := &celRule{
		kind: schema.GroupKind{Group: group[1], Kind: strings.ToLower(values["kind"].Value)},
		at:   problem.Position{File: string(f), Line: entry.Line},
	}
	rule.compile = sync.OnceValue(func() error { return f.compile(rule, values) })
	return rule, nil
}

// values returns a rule's strings by key, with aliases and merge keys resolved.
func (f rulesFile) values(entry *yaml.Node) (map[string]yaml.Node, error) {
	if entry.Kind != yaml.MappingNode {
		return nil, f.errorAt(entry.Line, "this is not a rule; %s", ruleShape)
	}
	var values map[string]yaml.Node
	if err := entry.Decode(&values); err != nil {
		return nil, f.yamlError(err)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		if !slices.Contains(ruleKeys, key) {
			return nil, f.errorAt(value.Line, "unknown key %q%s; a rule takes %s", key, problem.DidYouMean(key, ruleKeys), strings.Join(ruleKeys, ", "))
		}
		if value.Alias != nil {
			value = *value.Alias
		}
		// YAML reads an unquoted "!a && b" as a tag and some other text.
		if value.Kind != yaml.ScalarNode || value.Value == "" || value.Style&yaml.TaggedStyle != 0 {
			return nil, f.errorAt(value.Line, "%s takes a string; put it in quotes, or on its own line after >-", key)
		}
		values[key] = value
	}
	return values, nil
}

func (f rulesFile) compile(rule *celRule, values map[string]yaml.Node) error {
	var faults []error
	compile := func(key string, result *cel.Type) *predicate.Expression {
		source, ok := values[key]
		if !ok {
			return nil
		}
		compiled, err := predicate.CompileRule(source.Value, result)
		if err != nil {
			faults = append(faults, f.errorAt(source.Line, "%s: %w", key, err))
		}
		return compiled
	}
	rule.stale = compile("stale", cel.BoolType)
	rule.held = compile("held", cel.BoolType)
	rule.inProgress = compile("inProgress", cel.BoolType)
	rule.failed = compile("failed", cel.BoolType)
	rule.unverified = compile("unverified", cel.BoolType)
	rule.failing = compile("failing", cel.BoolType)
	rule.current = compile("current", cel.BoolType)
	rule.message = compile("message", cel.StringType)
	return errors.Join(faults...)
}
