// Package messages formats text for conditions, Events and errors, so that it fits their limits and stays
// the same from one reconcile to the next.
package messages

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxListed is how many items List names.
const maxListed = 10

// Cut shortens text to at most limit bytes, on a character boundary. It also replaces invalid UTF-8, which
// would come back from the server changed and so look like a change on every reconcile.
func Cut(text string, limit int) string {
	const ellipsis = "…"
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// List joins the first few items, and counts the rest.
func List(items []string, separator string) string {
	if len(items) <= maxListed {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:maxListed], separator), separator, len(items)-maxListed)
}

// Count formats a number of things, such as "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Size writes a number of bytes in the largest unit that gives a whole number.
func Size(bytes int64) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", bytes>>20)
	case bytes%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", bytes>>10)
	default:
		return fmt.Sprintf("%d bytes", bytes)
	}
}
