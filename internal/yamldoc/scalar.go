package yamldoc

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The tags that YAML defines.
const (
	tagString    = "!!str"
	tagBool      = "!!bool"
	tagInt       = "!!int"
	tagFloat     = "!!float"
	tagNull      = "!!null"
	tagBinary    = "!!binary"
	tagTimestamp = "!!timestamp"
	TagMerge     = "!!merge"
	tagMap       = "!!map"
	tagList      = "!!seq"
)

// These errors never name the tag, since YAML reads an unquoted password that starts with ! as a tag.
var (
	errUnknownTag = errors.New("this value has a YAML tag that kpatch does not know; remove the tag, or quote a value that starts with an exclamation mark")
	errWrongTag   = errors.New("this value does not fit its YAML tag; remove the tag")
	errNotFinite  = errors.New("this number is infinite or undefined, which Kubernetes cannot store; quote it if it is text")
)

// DecodeScalar reads a scalar as kubectl does, that is by YAML 1.1 and then through JSON.
func DecodeScalar(node *yaml.Node) (any, error) {
	switch node.Tag {
	case tagString:
		if truth, ok := Boolean(node.Value); ok && node.Style == 0 {
			return truth, nil
		}
		return node.Value, nil
	case tagTimestamp, TagMerge:
		return node.Value, nil
	case tagNull:
		if node.Decode(new(any)) != nil {
			return nil, errWrongTag
		}
		return nil, nil
	case tagBool:
		if truth, ok := Boolean(node.Value); ok {
			return truth, nil
		}
		return nil, errWrongTag
	case tagInt, tagFloat:
		return numberOf(node)
	case tagBinary:
		text, err := base64.StdEncoding.DecodeString(node.Value)
		if err != nil || !utf8.Valid(text) {
			return nil, errWrongTag
		}
		return string(text), nil
	}
	return nil, errUnknownTag
}

// Boolean reads one of the words that YAML 1.1 takes for true or false.
func Boolean(text string) (truth, ok bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

func numberOf(node *yaml.Node) (any, error) {
	if whole, err := strconv.ParseInt(node.Value, 0, 64); err == nil {
		return whole, nil
	}
	var number any
	if node.Decode(&number) != nil {
		if node.Style&yaml.TaggedStyle == 0 {
			return nil, errNotFinite
		}
		return nil, errWrongTag
	}
	switch number := number.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, errNotFinite
		}
		// JSON spells 1.0 as 1, and that is how it comes back from the server.
		if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
			return whole, nil
		}
	}
	return number, nil
}
