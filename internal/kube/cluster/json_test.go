package cluster

import (
	"reflect"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

const everyValue = `{"numbers": [0, -1, 1.0, 1.5, 1e3, 9007199254740993, 9223372036854775808], "empty": [{}, [], ""], "": null,
 "words": [true, false, null], "te\u003cxt\"": "a\n\\\/ \u00e9 é \ud83d\ude00 \u0000", "twice": 1, "twice": 2}`

func TestDecodeObjectAgreesWithKubernetes(t *testing.T) {
	var want map[string]any
	if err := utiljson.Unmarshal([]byte(everyValue), &want); err != nil {
		t.Fatal(err)
	}
	if got, err := decodeObject([]byte(everyValue + "\n")); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v and %v, want %#v", got, err, want)
	}
}

func TestDecodeObjectRefusesWhatIsNoWholeObject(t *testing.T) {
	bodies := []string{"<html>", "null", "[]", "{} {}", `{"a": 1e999}`, `{"a": 1-}`, `{"a": hunter2}`, `{"a": [1,]}`, strings.Repeat(`{"a":`, 20000)}
	for size := range len(everyValue) {
		bodies = append(bodies, everyValue[:size])
	}
	for _, body := range bodies {
		if _, err := decodeObject([]byte(body)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.200q: got %v", body, err)
		}
	}
}
