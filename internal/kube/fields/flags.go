package fields

import (
	"fmt"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// On a command line, a flag and the value after it count as one entry. While such a list is worked on it is "paired":
// the two words are joined into one string that starts with --flag=, so the code that compares entries needs no special case.

const (
	// endOfFlags is the word after which nothing is a flag. As the only key of an Edit, it says that the list is a command line.
	endOfFlags = "--"
	// textMark stands between a flag and a string, and otherMark between a flag and another value as JSON. No argument can hold a NUL.
	textMark, otherMark = "=\x00s", "=\x00j"
	// hiddenMark is put before a pair so that no entry of a patch matches it.
	hiddenMark = "\x00"
)

// CommandLineKeys returns the keys with which Overlay merges into a list of this name, or nil if that is no command line.
func CommandLineKeys(name string) []string {
	if name == "args" || name == "command" {
		return []string{endOfFlags}
	}
	return nil
}

// HasFlags reports whether a list with these keys holds flags.
func HasFlags(keys []string) bool {
	return len(keys) == 1 && (keys[0] == FlagKey || keys[0] == endOfFlags)
}

// Flag is a flag of a command line, in either spelling.
type Flag struct {
	Name, Value string
	// HasValue is false for a bare flag, and IsPair is set where the value is a word of its own.
	HasValue, IsPair bool
}

// ReadFlag reads an entry of a paired list. Name is empty for one that is no flag.
func ReadFlag(entry any) Flag {
	text, _ := entry.(string)
	if !strings.HasPrefix(text, "-") || strings.Trim(text, "-") == "" {
		return Flag{}
	}
	name, value, hasValue := strings.Cut(text, "=")
	isPair := strings.HasPrefix(value, hiddenMark) && len(value) >= len(textMark)-1
	if isPair {
		value = value[len(textMark)-1:]
	}
	return Flag{name, value, hasValue, isPair}
}

// IsSwitch reports whether the flag's value is true or false.
func (f Flag) IsSwitch() bool { return f.Value == "true" || f.Value == "false" }

func (f Flag) joined() string { return f.Name + "=" + f.Value }
func (f Flag) paired() string { return f.Name + textMark + f.Value }

// pairWords joins each bare flag with the word after it, if that has no dash and the test holds for the pair.
func pairWords(words []any, test func(Flag) bool) []any {
	entries := make([]any, 0, len(words))
	for i := 0; i < len(words); i++ {
		entry, flag := words[i], ReadFlag(words[i])
		if flag.Name != "" && !flag.HasValue && i+1 < len(words) && !IsCollection(words[i+1]) {
			value, isText := words[i+1].(string)
			pair := flag.Name + textMark + value
			if !isText {
				pair = flag.Name + otherMark + JSON(words[i+1])
			}
			if !strings.HasPrefix(value, "-") && test(ReadFlag(pair)) {
				entry, i = pair, i+1
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

func anyFlag(Flag) bool { return true }

func cutAtEndOfFlags(words []any) (flags, rest []any) {
	if i := slices.Index(words, any(endOfFlags)); i >= 0 {
		return words[:i], words[i:]
	}
	return words, nil
}

// PairFlags joins every flag with the word after it, as a patch means them.
func PairFlags(words []any) []any {
	flags, rest := cutAtEndOfFlags(words)
	return append(pairWords(flags, anyFlag), rest...)
}

// UnpairFlags is the reverse of PairFlags and PairIn.
func UnpairFlags(entries []any) []any {
	words := make([]any, 0, len(entries))
	for _, entry := range entries {
		text, _ := entry.(string)
		text = strings.TrimPrefix(text, hiddenMark)
		var other any
		if flag, value, isPair := strings.Cut(text, textMark); isPair {
			words = append(words, flag, value)
		} else if flag, value, isPair := strings.Cut(text, otherMark); isPair && utiljson.Unmarshal([]byte(value), &other) == nil {
			words = append(words, flag, other)
		} else {
			words = append(words, entry)
		}
	}
	return words
}

// Paired returns the patch with PairFlags for its entries and deletions.
func (l ListPatch) Paired() ListPatch {
	l.Entries, l.Deletions = PairFlags(l.Entries), PairFlags(l.Deletions)
	return l
}

func (l ListPatch) givesAFlagAValue() bool {
	l = l.Paired()
	return slices.ContainsFunc(slices.Concat(l.Entries, l.Deletions), func(entry any) bool { return ReadFlag(entry).HasValue })
}

// PairIn pairs an object's list for a Paired patch. Only a flag to which the patch gives a value is known to take one,
// and a switch takes none but true and false.
func (l ListPatch) PairIn(words []any) []any {
	takesAny, takesSwitch, given := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, entry := range slices.Concat(l.Entries, l.Deletions) {
		if flag := ReadFlag(entry); flag.HasValue {
			takesSwitch[flag.Name], given[flag.joined()] = true, true
			takesAny[flag.Name] = takesAny[flag.Name] || !flag.IsSwitch()
		}
	}
	takes := func(pair Flag) bool { return takesAny[pair.Name] || takesSwitch[pair.Name] && pair.IsSwitch() }
	flags, rest := cutAtEndOfFlags(words)
	entries := pairWords(flags, takes)
	// New entries go last, so the patch must find its own again after --. Any other words there are not its to change.
	for _, entry := range pairWords(rest, takes) {
		if pair := ReadFlag(entry); pair.IsPair && !given[pair.joined()] {
			entry = fmt.Sprint(hiddenMark, entry)
		}
		entries = append(entries, entry)
	}
	return entries
}

// spelledLike respells each flag of a Paired patch as a paired list has it, with = or as two words, so that the list keeps its spelling.
func (l ListPatch) spelledLike(list []any) ListPatch {
	same, named, bare := map[string][]any{}, map[string][]any{}, map[string]bool{}
	for _, entry := range list {
		if flag := ReadFlag(entry); flag.HasValue {
			same[flag.joined()], named[flag.Name] = append(same[flag.joined()], entry), append(named[flag.Name], entry)
		} else {
			bare[flag.Name] = true
		}
	}
	spelled := ListPatch{Verb: l.Verb, Keys: l.Keys, Deletions: slices.Clone(l.Deletions)}
	for _, entry := range l.Entries {
		switch flag := ReadFlag(entry); {
		case !flag.HasValue:
		case len(same[flag.joined()]) > 0:
			entry = same[flag.joined()][0]
		case len(l.Keys) == 0 || len(named[flag.Name]) == 0 || ReadFlag(named[flag.Name][0]).IsPair == flag.IsPair:
		case flag.IsPair || strings.HasPrefix(flag.Value, "-"):
			entry = flag.joined()
		default:
			entry = flag.paired()
		}
		spelled.Entries = append(spelled.Entries, entry)
	}
	for _, given := range l.Deletions {
		switch flag := ReadFlag(given); {
		case flag.IsPair && bare[flag.Name]:
			// The object gives this flag no value, so the patch means two words.
			spelled.Deletions = append(spelled.Deletions, UnpairFlags([]any{given})...)
		case flag.HasValue:
			spelled.Deletions = append(spelled.Deletions, same[flag.joined()]...)
		default:
			spelled.Deletions = append(spelled.Deletions, slices.DeleteFunc(slices.Clone(named[flag.Name]), func(entry any) bool { return !ReadFlag(entry).IsPair })...)
		}
	}
	return spelled
}

// overlayFlags is overlayEntries for a command line.
func overlayFlags(patch ListPatch, words []any) []any {
	patch = patch.Paired()
	list := patch.PairIn(words)
	return UnpairFlags(overlayEntries(patch.spelledLike(list), list, nil))
}

// carryFlags is carryEntries for a command line. The flags that take a value are those whose value the change is about.
func carryFlags(edit Edit, old, changed, onto []any) []any {
	from, to := pairWords(old, anyFlag), pairWords(changed, anyFlag)
	takesValue := map[string]bool{}
	for _, entry := range slices.Concat(Subtract(from, to), Subtract(to, from)) {
		flag := ReadFlag(entry)
		takesValue[flag.Name] = takesValue[flag.Name] || flag.HasValue
	}
	pair := func(words []any) []any {
		return pairWords(words, func(flag Flag) bool { return takesValue[flag.Name] })
	}
	if edit.Keys[0] == endOfFlags {
		edit.Keys = nil
	}
	return UnpairFlags(carryEntries(edit, pair(old), pair(changed), pair(onto)))
}
