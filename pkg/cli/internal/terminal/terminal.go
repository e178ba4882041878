// Package terminal writes for people: with colour and a redrawn progress line on a terminal, and as
// plain lines anywhere else.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
)

// Colour is an ANSI graphics code.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Screen is one output stream. It is safe for concurrent use.
type Screen struct {
	out io.Writer
	// width is 0 unless out is a terminal.
	width    int
	coloured bool

	mu sync.Mutex
	// progress is the line last shown by Progress.
	progress string
}

// New looks at what kind of stream out is.
func New(out io.Writer) *Screen {
	s := &Screen{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.width, s.coloured = 80, os.Getenv("NO_COLOR") == ""
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 {
			s.width = width
		}
	}
	return s
}

// redraws reports whether a progress line replaces the one before.
func (s *Screen) redraws() bool { return s.width > 0 }

// Paint returns text in a colour, if the screen has any.
func (s *Screen) Paint(colour Colour, text string) string {
	if !s.coloured || colour == Plain {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// Linef writes one line, in place of any progress line.
func (s *Screen) Linef(format string, args ...any) {
	s.EndProgress()
	fmt.Fprintf(s.out, format+"\n", args...)
}

// Table aligns rows, after an indent. Their cells must be free of control characters.
func (s *Screen) Table(indent string, rows [][]string) {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, indent+strings.Join(row, "\t"))
	}
	_ = table.Flush() // A strings.Builder does not fail.
	for line := range strings.Lines(aligned.String()) {
		s.Linef("%s", strings.TrimRight(line, " \n"))
	}
}

// Warn writes a warning.
func (s *Screen) Warn(text string) { s.Linef("%s %s", s.Paint(Yellow, "Warning:"), OneLine(text)) }

// Progress shows how far something has got, unless that is already shown.
func (s *Screen) Progress(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch runes := []rune(line); {
	case line == s.progress:
	case s.redraws():
		// A line that wrapped could not be taken back.
		fmt.Fprint(s.out, "\r\x1b[K", string(runes[:min(len(runes), s.width-1)]))
	default:
		fmt.Fprintln(s.out, line)
	}
	s.progress = line
}

// Count shows how many of some things are done: off a terminal, only at each tenth.
func (s *Screen) Count(what string, done, total int) {
	if s.redraws() || done*10/total != (done-1)*10/total {
		s.Progress(what + " " + Bar(done, total))
	}
}

// Keep writes a last progress line, which stays.
func (s *Screen) Keep(line string) {
	s.mu.Lock()
	shown := !s.redraws() && s.progress == line
	s.mu.Unlock()
	if !shown {
		s.Linef("%s", line)
	}
}

// EndProgress takes the progress line off a terminal.
func (s *Screen) EndProgress() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.redraws() && s.progress != "" {
		fmt.Fprint(s.out, "\r\x1b[K")
	}
	s.progress = ""
}

// Bar draws a share, as in "[#####---------------] 1/4".
func Bar(done, total int) string {
	const width = 20
	filled := width
	if done < total {
		filled = width * max(done, 0) / total
	}
	return fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", width-filled), done, total)
}

// OneLine takes the line breaks and control codes out of a text that somebody else wrote.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsControl(r) || unicode.IsSpace(r) }), " ")
}

// Printable replaces control codes. Unlike OneLine, it keeps the indentation.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
