package view

import (
	"strconv"
	"strings"
)

// Condition is one entry of a conditions list. The zero value stands for an absent one.
type Condition struct {
	Type, Status, Reason, Message string
	// Fields is the whole entry.
	Fields Map
}

// Conditions reads the list under the key "conditions".
func (m Map) Conditions() []Condition {
	var all []Condition
	for _, entry := range m.Children("conditions") {
		status := entry.Text("status")
		if flag, ok := entry.Value("status").(bool); ok {
			status = strconv.FormatBool(flag)
		}
		all = append(all, Condition{entry.Text("type"), status, entry.Text("reason"), entry.Text("message"), entry})
	}
	return all
}

func (m Map) Condition(conditionType string) Condition {
	for _, c := range m.Conditions() {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

func (c Condition) Exists() bool { return c.Type != "" }

func (c Condition) IsTrue() bool { return strings.EqualFold(c.Status, "True") }

func (c Condition) IsFalse() bool { return strings.EqualFold(c.Status, "False") }

// Cause joins the reason and the message, either of which may be missing.
func (c Condition) Cause() string { return Join(": ", c.Reason, c.Message) }

// String reads "Ready=False: Reason: message".
func (c Condition) String() string { return Join(": ", c.Type+"="+c.Status, c.Cause()) }

// ListConditions reads "Ready=False, Synced=True".
func ListConditions(conditions []Condition) string {
	pairs := make([]string, len(conditions))
	for i, c := range conditions {
		pairs[i] = c.Type + "=" + c.Status
	}
	return strings.Join(pairs, ", ")
}
