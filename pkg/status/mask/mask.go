// Package mask takes secret values out of messages, and leaves the rest readable.
package mask

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	redacted = "[redacted]"
	ellipsis = "…"
	// A form shorter than this is masked only where it stands alone, or "1" would garble every message.
	short = 6
)

// Apply returns text with each secret hidden, in every form in which an error may quote it.
func Apply(text string, secrets []string) string {
	if len(secrets) == 0 {
		return text
	}
	hidden := make([]bool, len(text))
	hideDumps(text, hidden)
	for _, secret := range secrets {
		for _, form := range forms(secret) {
			hide(text, form, hidden)
			hideStart(text, form, hidden)
		}
	}
	var b strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString(redacted)
		}
	}
	return b.String()
}

func hide(text, form string, hidden []bool) {
	for from := 0; ; from++ {
		i := strings.Index(text[from:], form)
		if i < 0 {
			return
		}
		from += i
		before, _ := utf8.DecodeLastRuneInString(text[:from])
		after, _ := utf8.DecodeRuneInString(text[from+len(form):])
		if len(form) >= short || (!inWord(before) && !inWord(after)) {
			for j := range len(form) {
				hidden[from+j] = true
			}
		}
	}
}

// hideStart hides what is left of a form where a part of the text was cut short.
func hideStart(text, form string, hidden []bool) {
	for end := 0; ; end += len(ellipsis) {
		i := strings.Index(text[end:], ellipsis)
		if i < 0 {
			return
		}
		end += i
		for n := min(len(form), end); n >= short/2; n-- {
			if text[end-n:end] == form[:n] {
				for j := end - n; j < end; j++ {
					hidden[j] = true
				}
				break
			}
		}
	}
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func forms(secret string) []string {
	plain := []string{secret}
	// A Secret read as an object holds base64, which a template may decode.
	if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil && len(decoded) >= short {
		plain = append(plain, string(decoded))
	}
	var all []string
	for _, value := range plain {
		trimmed := strings.TrimSpace(value)
		all = append(all, quotedForms(trimmed)...)
		all = append(all, reshaped(trimmed)...)
		all = append(all, base64Forms(value)...)
		all = append(all, base64Forms(trimmed)...)
		for line := range strings.Lines(trimmed) {
			line = strings.TrimSpace(line)
			if len(line) >= short {
				all = append(all, line)
			}
		}
		// The YAML parser's errors quote the start of a long scalar.
		if len(trimmed) > 10 {
			all = append(all, trimmed[:7]+"...")
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(form string) bool { return form == "" })
}

// quotedForms returns a text as it stands, and as it stands between the quotes of Go and of JSON.
func quotedForms(text string) []string {
	quotedJSON, _ := json.Marshal(text) // A string always encodes.
	return []string{text, unquote(strconv.Quote(text)), unquote(string(quotedJSON))}
}

func unquote(quoted string) string { return quoted[1 : len(quoted)-1] }

// base64Forms returns value's own encoding, and what it becomes at each offset inside a longer text.
func base64Forms(value string) []string {
	all := []string{base64.StdEncoding.EncodeToString([]byte(value))}
	for skip := 0; skip < 3 && len(value)-skip >= short; skip++ {
		whole := value[skip:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	return all
}

// Reworded returns an error with this message, from which errors.Is and As still reach cause.
func Reworded(message string, cause error) error { return &rewordedError{message, cause} }

type rewordedError struct {
	message string
	cause   error
}

func (e *rewordedError) Error() string { return e.message }
func (e *rewordedError) Unwrap() error { return e.cause }
