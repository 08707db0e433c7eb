package custom

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestPrinterColumns(t *testing.T) {
	for row, want := range map[string]string{
		"Ready=True":                      "ready: Ready is True",
		"READY=false":                     "progressing",
		"Ready=Unknown":                   "progressing",
		"Ready=2/3":                       "progressing",
		"Ready=3/3,Status=Running":        "ready",
		"Ready=1":                         "progressing",
		"Ready=2":                         "ready",
		"Phase=Running,Health=red":        "progressing",
		"Status=SyncError":                "failing",
		"Ready=False,Status=it failed":    "failing",
		"Ready=True,Status=0 jobs failed": "ready",
		"Ready=True,Status=Sideways":      "ready",
		"Ready=True,Phase=Upgrading":      "progressing",
		"Phase=Paused":                    "held",
		"Phase=Running,Health=Sideways":   "unverified",
		"Ready=,Version=Failed":           "unverified",
	} {
		t.Run(row, func(t *testing.T) {
			s := verdict.Subject{Object: sample.Object(t, "spec: {replicas: 2}, status: {inner: {a: b}}"), HasStatus: true, Local: true}
			for column := range strings.SplitSeq(row, ",") {
				name, cell, _ := strings.Cut(column, "=")
				s.Related.Columns = append(s.Related.Columns, verdict.Column{Name: name, Cell: cell})
			}
			sample.Check(t, Judge(s), want)
		})
	}
}

func TestColumnsAreReadOnlyAsALastResort(t *testing.T) {
	for object, want := range map[string]bool{
		"status: {inner: {a: b}}":            true,
		"status: {conditions: [Ready=True]}": false,
		"spec: {a: b}":                       false,
		"apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaNodePool, status: {replicas: 1}": false,
	} {
		if got := (*Rules)(nil).NeedsColumns(verdict.Subject{Object: sample.Object(t, object), HasStatus: true}); got != want {
			t.Errorf("%s: got %t", object, got)
		}
	}
}
