package gotemplate

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/templateoperator/template-operator/pkg/render/generated"
)

var (
	generators = strings.Fields(`randAlphaNum randAlpha randAscii randNumeric randBytes randInt uuidv4 shuffle
		bcrypt htpasswd encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey
		genSignedCert genSignedCertWithKey`)

	// dateArgument is the position of the date for the functions that read the clock if it is not one.
	dateArgument = map[string]int{"date": 1, "dateInZone": 1, "date_in_zone": 1, "htmlDate": 0, "htmlDateInZone": 0}

	fieldName = regexp.MustCompile(`\.(\w+)`)
)

func isGenerator(name string) bool { return slices.Contains(generators, name) }

// recorded makes a generator return what the same call returned before.
func (e *execution) recorded(name string, generate function) function {
	resultType := reflect.TypeOf(library()[name]).Out(0)
	return func(args ...any) (any, error) {
		if e.in.NamedValuesOnly && len(e.naming) == 0 {
			return nil, fmt.Errorf(`here a generated value needs a name, so that no edit replaces it; write remember "NAME" (%s ...)`, name)
		}
		stored, err := e.in.Store.Value(e.currentCall(name, args), func() (any, error) { return generate(args...) })
		if err != nil {
			return nil, err
		}
		// Sprig does not export its certificate type, yet genSignedCert accepts no other.
		result := reflect.New(resultType)
		if json.Unmarshal(stored, result.Interface()) != nil {
			return nil, errors.New("its recorded value has the wrong type; regenerate the values")
		}
		return result.Elem().Interface(), nil
	}
}

func (e *execution) currentCall(name string, args []any) generated.Call {
	e.describeSites()
	arguments := make([]string, len(args))
	for i, arg := range args {
		arguments[i] = fmt.Sprint(arg)
	}
	call := generated.Call{Function: name, Arguments: generated.Digest(arguments...)}
	var names, objects, fields, items []string
	for _, f := range e.stack {
		if f.site != nil {
			call.Sites = append(call.Sites, f.site.id)
			names, objects, fields = append(names, f.site.name), append(objects, f.site.object), append(fields, f.site.field)
		}
	}
	if e.in.NamedValuesOnly {
		call.Sites = append(call.Sites, generated.Digest(e.naming...))
	}
	call.Name, call.Object = generated.Digest(names...), generated.Digest(objects...)
	if !slices.Contains(fields, "") {
		call.Field = generated.Digest(fields...)
		for _, former := range withFormerNames(strings.Join(fields, "\x00"), e.in.Aliases) {
			call.FormerFields = append(call.FormerFields, generated.Digest(strings.Split(former, "\x00")...))
		}
	}
	for _, f := range e.stack {
		if f.loop != nil && f.loop.position >= 0 {
			items = append(items, f.loop.item(strings.Join(fields, "\n")))
		}
	}
	if len(items) > 0 {
		call.Item = generated.Digest(items...)
	}
	return call
}

// loop is a range that is under way.
type loop struct {
	id       int
	items    any
	position int
	keys     []string
}

// item identifies the current item in a way that does not change when other items are added. place is the text
// that names the object and field that the value is written to.
func (l *loop) item(place string) string {
	items := reflect.ValueOf(l.items)
	switch items.Kind() {
	case reflect.Map:
		if l.keys == nil {
			for _, key := range items.MapKeys() {
				l.keys = append(l.keys, key.String())
			}
			slices.Sort(l.keys)
		}
		if l.position < len(l.keys) {
			return l.keys[l.position]
		}
	case reflect.Slice:
		item := items.Index(l.position).Interface()
		if fields, ok := item.(map[string]any); ok {
			item = namingFields(fields, place)
		}
		return fmt.Sprint(item)
	}
	return fmt.Sprint(l.position)
}

// namingFields picks the fields that say which item this is, so that its other fields may change.
func namingFields(item map[string]any, place string) map[string]any {
	if metadata, ok := item["metadata"].(map[string]any); ok && metadata["name"] != nil {
		return map[string]any{"name": metadata["name"], "namespace": metadata["namespace"]}
	}
	naming := map[string]any{}
	for _, match := range fieldName.FindAllStringSubmatch(place, -1) {
		// A sketch joins the words of an action with underscores, which a field's name may hold too.
		for key, value := range item {
			if match[1] == key || strings.HasPrefix(match[1], key+"_") {
				naming[key] = value
			}
		}
	}
	for _, key := range []string{"name", "id", "key", "username", "user"} {
		if value, ok := item[key]; ok {
			naming[key] = value
			break
		}
	}
	if len(naming) == 0 {
		return item
	}
	return naming
}

// withClock gives the recorded time to the functions that would read the real one.
func (e *execution) withClock(name string, call function) function {
	now := e.in.Store.Now
	switch name {
	case "now":
		return adapt(now)
	case "ago":
		return adapt(func(date any) string { return now().Sub(asTime(date, now)).Round(time.Second).String() })
	case "durationRound":
		return adapt(func(duration any) (any, error) {
			if since, ok := duration.(time.Time); ok {
				duration = int64(now().Sub(since))
			}
			return call(duration)
		})
	}
	position, readsClock := dateArgument[name]
	if !readsClock {
		return call
	}
	return func(args ...any) (any, error) {
		if position < len(args) {
			args[position] = asTime(args[position], now)
		}
		return call(args...)
	}
}

func asTime(date any, now func() time.Time) time.Time {
	if t, ok := date.(time.Time); ok {
		return t
	}
	if seconds := reflect.ValueOf(date); seconds.CanInt() {
		return time.Unix(seconds.Int(), 0)
	}
	return now()
}
