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
type setter func(text string) error

// setters has one for each annotation that steers a patch.
func (p *Patch) setters() map[string]setter {
	s := &p.Settings
	return map[string]setter{
		ownPrefix + "name":            label(&s.Name, CheckName),
		ownPrefix + "field-manager":   label(&s.FieldManager, CheckFieldManager),
		ownPrefix + "reason":          label(&s.Reason, CheckReason),
		ownPrefix + "force":           truth(&s.Force, true),
		ownPrefix + "wait":            truth(&s.Wait, true),
		ownPrefix + "timeout":         duration(&s.Timeout),
		ownPrefix + "stable-for":      duration(&s.StableFor),
		ownPrefix + "wait-for":        conditions(&s.For),
		ownPrefix + "fail-on":         conditions(&s.FailOn),
		ownPrefix + "replace-unready": truth(&s.ReplaceUnready, true),
		ownPrefix + "undo":            truth(&s.NoUndo, false),
		restartKey:                    s.setRestart,
		ownPrefix + "subresource":     p.setSubresource,
		contextsKey:                   p.setContexts,
		typeKey:                       checkType,
		selectorKey:                   p.setSelector,
		namespaceSelectorKey:          p.setNamespaceSelector,
		ownPrefix + "optional":        truth(&p.Optional, true),
		ownPrefix + "pin":             truth(&s.Pin, true),
		ownPrefix + "once":            truth(&s.Once, true),

		pulumiPrefix + "patchFieldManager": p.setPulumiManager,
		pulumiPrefix + "patchForce":        truth(&s.Force, true),
		pulumiPrefix + "skipAwait":         truth(&s.Wait, false),
		pulumiPrefix + "timeoutSeconds":    duration(&s.Timeout),
		pulumiPrefix + "waitFor":           conditions(&s.For),
		pulumiPrefix + "replaceUnready":    truth(&s.ReplaceUnready, true),
	}
}

var settingKeys = slices.Sorted(maps.Keys(new(Patch).setters()))

func isSetting(key string) bool {
	return strings.HasPrefix(key, ownPrefix) && slices.Contains(settingKeys, key)
}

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
	if len(d.Contexts) > 0 {
		d.contextsAt = annotations.Key(contextsKey).At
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
	set := d.setters()[key]
	switch {
	case set == nil && strings.HasPrefix(key, ownPrefix):
		d.findings.Fail(at, "unknown annotation%s; kpatch knows %s", suggestSetting(key), strings.Join(settingNames(ownPrefix), ", "))
	case set == nil:
		d.patchFindings.Warn(at, "ignored, as it means nothing to kpatch%s", suggestSetting(key))
	default:
		text, err := settingText(at)
		if err == nil {
			err = set(text)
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
	for _, key := range settingKeys {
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
	case isList && (takesConditions(node.Name) || node.Name == restartKey || node.Name == contextsKey):
		text, err := json.Marshal(list)
		return string(text), err
	}
	return "", errors.New("must be one value, not a map or list")
}

func takesConditions(key string) bool {
	return key == ownPrefix+"wait-for" || key == ownPrefix+"fail-on" || key == pulumiPrefix+"waitFor"
}

func label(setting *string, check func(string) error) setter {
	return func(text string) error {
		*setting = text
		return check(text)
	}
}

// truth stores whether the text stands for the wanted boolean.
func truth(setting **bool, wanted bool) setter {
	return func(text string) error {
		given, ok := yamldoc.Boolean(text)
		if !ok {
			return errors.New("must be true or false")
		}
		*setting = new(given == wanted)
		return nil
	}
}

func duration(setting **time.Duration) setter {
	return func(text string) error {
		given, err := ParseDuration(text)
		if err != nil || given < 0 {
			return errors.New("must be a number of seconds or a duration, such as 300 or 5m")
		}
		*setting = &given
		return nil
	}
}

func conditions(setting *[]predicate.Predicate) setter {
	return func(text string) error {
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
}

func (p *Patch) setPulumiManager(text string) error {
	p.PulumiManager, p.Settings.FieldManager = text, text
	return CheckFieldManager(text)
}

func (p *Patch) setSelector(text string) error {
	if selector, err := labels.Parse(text); err != nil {
		return errors.New("must be a label selector, such as app=web,tier!=db: " + err.Error())
	} else if selector.Empty() {
		return errors.New("is empty, which would match every object; write a label selector such as app=web, or use --all")
	}
	p.Selector = text
	return nil
}

func (p *Patch) setNamespaceSelector(text string) error {
	if _, err := labels.Parse(text); err != nil {
		return errors.New(`must be a label selector, such as team=shop, or "" for every namespace: ` + err.Error())
	}
	p.NamespaceSelector = new(strings.TrimSpace(text))
	return nil
}
