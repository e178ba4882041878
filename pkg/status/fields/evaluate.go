package fields

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/internal/values"
	"github.com/templateoperator/template-operator/pkg/status/probe"
)

// Input holds everything that an evaluation depends on. Equal inputs have equal JSON.
type Input struct {
	// Fields and External are those of a Plan.
	Fields   []v2alpha1.StatusField   `json:"fields,omitempty"`
	External []v2alpha1.ExternalCheck `json:"external,omitempty"`
	// SyntaxOnly parses the templates and runs none.
	SyntaxOnly bool `json:"syntaxOnly,omitempty"`

	// Context is the object that templates see, but for .spec and .external.
	Context json.RawMessage `json:"context,omitempty"`
	// Results holds the latest result of each check that has one.
	Results map[string]probe.Result `json:"results,omitempty"`
	// Unrecorded names the parameters whose values are not known.
	Unrecorded []string `json:"unrecorded,omitempty"`
	// Previous is the stored status.fields.
	Previous json.RawMessage `json:"previous,omitempty"`
	// Succeeded says that the instance is Ready.
	Succeeded bool `json:"succeeded,omitempty"`
	// Resumed says that the instance's fields have been evaluated before.
	Resumed bool `json:"resumed,omitempty"`
}

// Output is the outcome of an evaluation.
type Output struct {
	// Fields is the next status.fields, formatted as the API server formats it, or empty if there are none.
	Fields json.RawMessage `json:"fields,omitempty"`
	// Checks lists the external checks that should be running.
	Checks []probe.Check `json:"checks,omitempty"`
	// Problems is empty if every field and check could be evaluated.
	Problems []string `json:"problems,omitempty"`
	// ProblemPath is set by a syntax check whose first problem is in a field. It is relative to spec.status.
	ProblemPath string `json:"problemPath,omitempty"`
	// Awaiting says that a check has yet to answer, so that Problems may be incomplete.
	Awaiting bool `json:"awaiting,omitempty"`
}

// Evaluate computes status.fields. It bounds neither its time nor its memory.
func Evaluate(in Input) Output {
	if in.SyntaxOnly {
		return checkSyntax(in)
	}
	e := &evaluation{Input: in, checks: map[string]any{}}
	var err error
	if e.context, err = decode(in.Context); err == nil {
		e.previous, err = decode(in.Previous)
	}
	if err != nil {
		return Output{Fields: in.Previous, Problems: []string{"the input is not a JSON object: " + err.Error()}}
	}
	e.context["spec"], e.context["external"] = e.context["parameters"], e.checks
	e.runChecks()
	e.runFields()
	return e.out
}

type evaluation struct {
	Input
	context, previous map[string]any
	// checks is .external.
	checks map[string]any
	// awaited names the checks whose results are not known, so that the fields that read them keep their values.
	awaited []string
	out     Output
}

// decode keeps integers whole and drops nulls, through which a template could not look.
func decode(raw json.RawMessage) (map[string]any, error) {
	var decoded map[string]any
	if len(raw) > 0 {
		if err := utiljson.Unmarshal(raw, &decoded); err != nil {
			return nil, err
		}
	}
	if decoded == nil {
		return map[string]any{}, nil
	}
	dropNulls(decoded)
	return decoded, nil
}

func dropNulls(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	case map[string]any:
		for key, item := range value {
			if item == nil {
				delete(value, key)
			}
			dropNulls(item)
		}
	}
}

func (e *evaluation) problem(noun, name string, err error) {
	e.out.Problems = append(e.out.Problems, fmt.Sprintf("%s %q: %v", noun, name, err))
}

func (e *evaluation) runChecks() {
	if len(e.External) == 0 {
		return
	}
	plan, err := Compile(&v2alpha1.StatusSpec{Fields: e.Fields, External: e.External}, nil)
	if err != nil {
		e.out.Problems = append(e.out.Problems, err.Error())
		return
	}
	for _, spec := range e.External {
		result, called, err := e.runCheck(spec, plan.Reads("external", spec.Name, "body"))
		var unknown *unknownError
		if errors.As(err, &unknown) && unknown.parameter == "" {
			// A restart forgets all results. Waiting for them keeps stored fields from flickering.
			if e.Resumed {
				e.awaited, e.out.Awaiting = append(e.awaited, spec.Name), true
			}
		} else if err != nil {
			e.problem("check", spec.Name, err)
			result.Error = err.Error()
			if unknown != nil {
				// The fields that read this check need the unrecorded parameter too.
				e.awaited = append(e.awaited, spec.Name)
			}
		}
		e.checks[spec.Name] = map[string]any{
			"called": strconv.FormatBool(called), "status": result.Status, "error": result.Error, "body": result.Body,
		}
	}
}

func (e *evaluation) runCheck(spec v2alpha1.ExternalCheck, body bool) (result probe.Result, called bool, err error) {
	if wanted, err := e.conditionsHold(spec.When, nil); !wanted {
		return result, false, err
	}
	url, err := e.render(spec.URL)
	if err != nil {
		return result, false, fmt.Errorf("url: %w", err)
	}
	check := probe.Check{Name: spec.Name, URL: strings.ToValidUTF8(strings.TrimSpace(url), "\uFFFD"), Body: body}
	if len(check.URL) > maxText {
		return result, false, fmt.Errorf("url: it is longer than the limit of %d bytes", maxText)
	}
	// Compile has accepted both.
	interval, _ := duration(spec.Interval, defaultInterval)
	check.Interval = max(interval, minInterval)
	check.Timeout, _ = duration(spec.Timeout, defaultTimeout)
	e.out.Checks = append(e.out.Checks, check)

	switch latest, ok := e.Results[spec.Name]; {
	case !ok || latest.URL != check.URL:
		return result, false, &unknownError{}
	case latest.Refused:
		return result, false, errors.New(latest.Error)
	default:
		return latest, true, nil
	}
}

func (e *evaluation) runFields() {
	fields := map[string]any{}
	var budget values.Budget
	for _, path := range pathsOf(e.Fields) {
		keys := strings.Split(path, ".")
		value, keep, err := e.valueAt(path)
		if errors.Is(err, errTooLarge) {
			budget.Refuse(path)
			continue
		}
		if err != nil && !isUnknown(err) {
			e.problem("field", path, err)
		}
		if keep || err != nil {
			value = dig(e.previous, keys...)
		}
		if values.IsScalar(value) && budget.Admit(path, value, keys...) {
			place(fields, keys, value)
		}
	}
	e.out.Problems = append(budget.Problems("status.fields"), e.out.Problems...)
	if len(fields) > 0 {
		e.out.Fields = json.RawMessage(values.Text(fields))
	}
}

// valueAt returns the value of the first entry for a path that matches. keep says that an entry was
// skipped because the reconcile failed, and that no other took its place.
func (e *evaluation) valueAt(path string) (value any, keep bool, err error) {
	for _, field := range e.Fields {
		if field.Path != path {
			continue
		}
		if len(field.When) == 0 && len(field.Or) == 0 && !e.Succeeded {
			keep = true
			continue
		}
		matched, err := e.conditionsHold(field.When, field.Or)
		if err != nil {
			return nil, false, err
		}
		if !matched {
			continue
		}
		text, err := e.render(field.Value)
		if err == nil {
			value, err = typed(text, field.Type)
		}
		if err != nil {
			return nil, false, fmt.Errorf("value: %w", err)
		}
		return value, false, nil
	}
	return nil, keep, nil
}

func place(fields map[string]any, keys []string, value any) {
	for _, key := range keys[:len(keys)-1] {
		inner, ok := fields[key].(map[string]any)
		if !ok {
			inner = map[string]any{}
			fields[key] = inner
		}
		fields = inner
	}
	fields[keys[len(keys)-1]] = value
}
