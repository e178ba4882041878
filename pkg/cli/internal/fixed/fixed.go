// Package fixed makes a process's template functions give the same results in every run and on every machine. What they
// generate is then no secret, so only the test command's own workers use it.
package fixed

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"reflect"
	"strings"
	"time"
	_ "unsafe" // For go:linkname.

	"github.com/Masterminds/sprig/v3"

	"github.com/templateoperator/template-operator/pkg/render/gotext"
)

// Time is what every render sees as the present.
var Time = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// functions is the table that Sprig copies for Go templates and for both versions of Helm. Helm 3 has no other way to
// replace a function, and rewriting a chart's text would miss what it gives to tpl.
//
//go:linkname functions github.com/Masterminds/sprig/v3.genericMap
var functions map[string]any

// generators names the functions that draw random values.
var generators = strings.Fields(`randAlphaNum randAlpha randAscii randNumeric randBytes randInt uuidv4 shuffle bcrypt htpasswd
	encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`)

// source is the randomness of a process's renders. It runs one at a time.
type source struct {
	// calls counts, for each function with its arguments, the calls so far.
	calls map[string]int
	// stream serves the call that is under way.
	stream *mathrand.ChaCha8
	// results outlives a render, since keys are slow to make and most cases of a Template ask for the same.
	results map[[sha256.Size]byte][]reflect.Value
}

// Install replaces the functions, the process's source of random bytes and its time zone for good. It must come before
// the first render, and begin must be called before each.
func Install() (begin func() time.Time, err error) {
	if functions == nil {
		return nil, errors.New("this program was built with a version of Sprig whose functions cannot be fixed")
	}
	s := &source{calls: map[string]int{}, results: map[[sha256.Size]byte][]reflect.Value{}}
	time.Local = time.UTC
	fixClock()
	functions["keys"], functions["values"] = gotext.Keys, gotext.Values
	// The other generators read crypto/rand.Reader.
	functions["randInt"], functions["shuffle"], functions["uuidv4"], functions["genPrivateKey"] = s.randInt, s.shuffle, s.uuid, s.privateKey
	s.fixCertificates(sprig.GenericFuncMap())
	for _, name := range generators {
		functions[name] = s.seeded(name, reflect.ValueOf(functions[name]))
	}
	return func() time.Time {
		clear(s.calls)
		return Time
	}, nil
}

// seeded gives each call a stream of its own, so that adding a call changes no value of another function, or of the same
// with other arguments.
func (s *source) seeded(name string, generate reflect.Value) any {
	return reflect.MakeFunc(generate.Type(), func(args []reflect.Value) []reflect.Value {
		call := name
		for _, arg := range args {
			call += fmt.Sprintf("\x00%v", arg.Interface())
		}
		s.calls[call]++
		seed := sha256.Sum256(fmt.Append(nil, s.calls[call], call))
		if s.results[seed] == nil {
			s.stream = mathrand.NewChaCha8(seed)
			rand.Reader = s.stream
			s.results[seed] = generate.Call(args)
		}
		return s.results[seed]
	}).Interface()
}

func (s *source) bytes(count int) []byte {
	data := make([]byte, count)
	_, _ = s.stream.Read(data) // It never fails.
	return data
}

func (s *source) randInt(least, limit int) int {
	return least + mathrand.New(s.stream).IntN(limit-least)
}

func (s *source) shuffle(text string) string {
	runes := []rune(text)
	mathrand.New(s.stream).Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
	return string(runes)
}

func (s *source) uuid() string {
	id := s.bytes(16)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// fixClock replaces the functions that read the clock or a time zone. Every zone is UTC, as in the operator's image,
// which has no database of zones.
func fixClock() {
	format := func(layout string, date any) string { return timeOf(date).UTC().Format(layout) }
	formatInZone := func(layout string, date any, _ string) string { return format(layout, date) }
	round := functions["durationRound"].(func(any) string)

	functions["now"] = func() time.Time { return Time }
	functions["ago"] = func(date any) string { return Time.Sub(timeOf(date)).Round(time.Second).String() }
	functions["date"], functions["dateInZone"], functions["date_in_zone"] = format, formatInZone, formatInZone
	functions["htmlDate"] = func(date any) string { return format(time.DateOnly, date) }
	functions["htmlDateInZone"] = func(date any, _ string) string { return format(time.DateOnly, date) }
	functions["durationRound"] = func(duration any) string {
		if since, isTime := duration.(time.Time); isTime {
			return round(int64(Time.Sub(since)))
		}
		return round(duration)
	}
}

// timeOf reads a date as Sprig does, which takes whatever is not one for the present.
func timeOf(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case int, int32, int64:
		return time.Unix(reflect.ValueOf(date).Int(), 0)
	}
	return Time
}
