package manifest

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	ownPrefix            = "kpatch.io/"
	pulumiPrefix         = "pulumi.com/"
	typeKey              = ownPrefix + "type"
	selectorKey          = ownPrefix + "selector"
	namespaceSelectorKey = ownPrefix + "namespace-selector"
)

// A setter reads an annotation's value as it was typed, so that quotes make no difference.
type setter func(p *Patch, text string) error

var setters = map[string]setter{
	ownPrefix + "name":            setName,
	ownPrefix + "field-manager":   setFieldManager,
	ownPrefix + "reason":          setReason,
	ownPrefix + "force":           setForce,
	ownPrefix + "wait":            setWait,
	ownPrefix + "timeout":         setTimeout,
	ownPrefix + "stable-for":      setStableFor,
	ownPrefix + "wait-for":        setWaitFor,
	ownPrefix + "fail-on":         setFailOn,
	ownPrefix + "replace-unready": setReplaceUnready,
	ownPrefix + "undo":            setUndo,
	restartKey:                    setRestart,
	ownPrefix + "subresource":     setSubresource,
	typeKey:                       checkType,
	selectorKey:                   setSelector,
	namespaceSelectorKey:          setNamespaceSelector,
	ownPrefix + "optional":        setOptional,
	ownPrefix + "once":            setOnce,

	pulumiPrefix + "patchFieldManager": setPulumiManager,
	pulumiPrefix + "patchForce":        setForce,
	pulumiPrefix + "skipAwait":         setSkipWait,
	pulumiPrefix + "timeoutSeconds":    setTimeout,
	pulumiPrefix + "waitFor":           setWaitFor,
	pulumiPrefix + "replaceUnready":    setReplaceUnready,
}

func isSetting(key string) bool { return strings.HasPrefix(key, ownPrefix) && setters[key] != nil }

// readAnnotations moves the annotations that steer kpatch into the patch's settings. kpatch's own spelling wins.
func (d *document) readAnnotations(annotations *yamldoc.Node) {
	for _, prefix := range []string{pulumiPrefix, ownPrefix} {
		for _, annotation := range annotations.Members() {
			if strings.HasPrefix(annotation.Name, prefix) {
				d.readSetting(annotation)
				annotation.Remove()
			}
		}
	}
	if d.Selector != "" && d.Ref.Name != "" {
		d.findings.Fail(annotations.Key(selectorKey), "a patch takes a name or a selector, not both; remove one")
	}
	if d.NamespaceSelector != nil && d.Ref.Namespace != "" {
		d.findings.Fail(annotations.Key(namespaceSelectorKey), "a patch takes a namespace or a namespace selector, not both; remove one")
	}
}

func (d *document) readSetting(at *yamldoc.Node) {
	key := at.Name
	set := setters[key]
	switch {
	case set == nil && strings.HasPrefix(key, ownPrefix):
		d.findings.Fail(at, "unknown annotation%s; kpatch knows %s", suggestSetting(key), strings.Join(settingNames(ownPrefix), ", "))
	case set == nil:
		d.patchFindings.Warn(at, "ignored, as it means nothing to kpatch%s", suggestSetting(key))
	default:
		text, err := settingText(at)
		if err == nil {
			err = set(d.Patch, text)
		}
		if err != nil {
			d.findings.Fail(at, "%v", err)
		} else if takesConditions(key) && slices.ContainsFunc(slices.Concat(d.Settings.For, d.Settings.FailOn), predicate.Predicate.IsAboutExistence) {
			d.patchFindings.Fail(at, "create and delete are only for kpatch wait; write condition=, jsonpath= or cel=")
		}
	}
}

func settingNames(prefix string) []string {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(setters)) {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// suggestSetting compares without the prefix, which would make any two keys look alike.
func suggestSetting(key string) string {
	domain, name, _ := strings.Cut(key, "/")
	return strings.Replace(problem.DidYouMean(name, settingNames(domain+"/")), `"`, `"`+domain+"/", 1)
}

func settingText(node *yamldoc.Node) (string, error) {
	typed, isTyped := node.Text()
	switch list, isList := node.Value.([]any); {
	case node.Value == nil:
		return "", errors.New("has no value; give it one, or remove the line")
	case isTyped:
		return typed, nil
	case isList && (takesConditions(node.Name) || node.Name == restartKey):
		text, err := json.Marshal(list)
		return string(text), err
	}
	return "", errors.New("must be one value, not a map or list")
}

func takesConditions(key string) bool {
	return key == ownPrefix+"wait-for" || key == ownPrefix+"fail-on" || key == pulumiPrefix+"waitFor"
}

func setName(p *Patch, text string) error {
	p.Settings.Name = text
	return CheckName(text)
}

func setReason(p *Patch, text string) error {
	p.Settings.Reason = text
	return CheckReason(text)
}

func setFieldManager(p *Patch, text string) error {
	p.Settings.FieldManager = text
	return CheckFieldManager(text)
}

func setPulumiManager(p *Patch, text string) error {
	p.PulumiManager = text
	return setFieldManager(p, text)
}

func setForce(p *Patch, text string) error { return setTruth(&p.Settings.Force, text, true) }
func setUndo(p *Patch, text string) error  { return setTruth(&p.Settings.NoUndo, text, false) }
func setWait(p *Patch, text string) error  { return setTruth(&p.Settings.Wait, text, true) }
func setOnce(p *Patch, text string) error  { return setTruth(&p.Settings.Once, text, true) }

func setSkipWait(p *Patch, text string) error { return setTruth(&p.Settings.Wait, text, false) }

func setReplaceUnready(p *Patch, text string) error {
	return setTruth(&p.Settings.ReplaceUnready, text, true)
}

// setTruth stores whether the text stands for the given truth.
func setTruth(setting **bool, text string, truth bool) error {
	given, ok := yamldoc.Boolean(text)
	if !ok {
		return errors.New("must be true or false")
	}
	*setting = new(given == truth)
	return nil
}

func setTimeout(p *Patch, text string) error   { return setDuration(&p.Settings.Timeout, text) }
func setStableFor(p *Patch, text string) error { return setDuration(&p.Settings.StableFor, text) }

func setDuration(setting **time.Duration, text string) error {
	duration, err := ParseDuration(text)
	if err != nil || duration < 0 {
		return errors.New("must be a number of seconds or a duration, such as 300 or 5m")
	}
	*setting = &duration
	return nil
}

func setWaitFor(p *Patch, text string) error { return setConditions(&p.Settings.For, text) }
func setFailOn(p *Patch, text string) error  { return setConditions(&p.Settings.FailOn, text) }

func setConditions(setting *[]predicate.Predicate, text string) error {
	texts := []string{text}
	if strings.HasPrefix(strings.TrimSpace(text), "[") && (json.Unmarshal([]byte(text), &texts) != nil || len(texts) == 0) {
		return errors.New(`must be one condition or a JSON array of them, such as ["condition=Ready", "condition=Synced"]`)
	}
	*setting = nil
	for _, one := range texts {
		condition, err := predicate.Parse(one)
		if err != nil {
			return err
		}
		*setting = append(*setting, condition)
	}
	return nil
}

func setSelector(p *Patch, text string) error {
	if selector, err := labels.Parse(text); err != nil {
		return errors.New("must be a label selector, such as app=web,tier!=db: " + err.Error())
	} else if selector.Empty() {
		return errors.New("is empty, which would match every object; write a label selector such as app=web, or use --all")
	}
	p.Selector = text
	return nil
}

func setNamespaceSelector(p *Patch, text string) error {
	if _, err := labels.Parse(text); err != nil {
		return errors.New(`must be a label selector, such as team=shop, or "" for every namespace: ` + err.Error())
	}
	p.NamespaceSelector = new(strings.TrimSpace(text))
	return nil
}

func setOptional(p *Patch, text string) error { return setTruth(&p.Optional, text, true) }
