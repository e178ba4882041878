package fields

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"

	"github.com/Masterminds/sprig/v3"

	"github.com/templateoperator/template-operator/pkg/render/gotext"
	"github.com/templateoperator/template-operator/pkg/status/internal/values"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const (
	templateName = "field"
	printHook    = "_print"
	maxProblem   = 300
)

var (
	// nondeterministic functions can give another result for the same input, and so cause a write on every reconcile.
	nondeterministic = strings.Fields(`env expandenv getHostByName now ago date dateInZone date_in_zone htmlDate htmlDateInZone
		durationRound randAlphaNum randAlpha randAscii randNumeric randBytes randInt uuidv4 shuffle bcrypt htpasswd
		encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert
		genSignedCertWithKey`)

	errTooLarge = fmt.Errorf("it prints more than %d KiB", values.MaxBytes>>10)

	position  = regexp.MustCompile(`^template: \w+:\d+(:\d+)?: (executing ".*?" )?`)
	undefined = regexp.MustCompile(`^function "(\w+)" not defined$`)
)

var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range nondeterministic {
		delete(all, name)
	}
	maps.Copy(all, helpers)
	maps.Copy(all, template.FuncMap{"keys": gotext.Keys, "values": gotext.Values, "index": index, printHook: values.Text})
	return all
})

// index replaces the built-in function, which fails on a missing child or a list that is still short.
func index(item any, keys ...any) (any, error) {
	for _, key := range keys {
		container, k := reflect.ValueOf(item), reflect.ValueOf(key)
		var found reflect.Value
		switch {
		case item == nil || key == nil:
		case container.Kind() == reflect.Map && k.Type().AssignableTo(container.Type().Key()):
			found = container.MapIndex(k)
		case container.Kind() == reflect.Slice && k.CanInt():
			if i := int(k.Int()); i >= 0 && i < container.Len() {
				found = container.Index(i)
			}
		default:
			return nil, errors.New("it needs a map and a string, or a list and a number")
		}
		if !found.IsValid() {
			return nil, nil
		}
		item = found.Interface()
	}
	return item, nil
}

func parseTemplate(text string) (*template.Template, error) {
	t, err := template.New(templateName).Funcs(functions()).Parse(text)
	if err != nil {
		return nil, explain(err)
	}
	for _, defined := range t.Templates() {
		hookPrinting(defined.Root)
	}
	return t, nil
}

// hookPrinting makes each action print a missing value as nothing, and a list or map as JSON.
func hookPrinting(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if action, ok := node.(*parse.ActionNode); ok && len(action.Pipe.Decl) == 0 {
			hook := parse.NewIdentifier(printHook).SetPos(action.Pos)
			action.Pipe.Cmds = append(action.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: action.Pos, Args: []parse.Node{hook}})
		} else if branch := gotext.Branch(node); branch != nil {
			hookPrinting(branch.List)
			hookPrinting(branch.ElseList)
		}
	}
}

func execute(text string, context map[string]any) (string, error) {
	t, err := parseTemplate(text)
	if err != nil {
		return "", err
	}
	var out boundedText
	if err := t.Execute(&out, context); err != nil {
		return "", explain(err)
	}
	return out.text.String(), nil
}

func explain(err error) error {
	if errors.Is(err, errTooLarge) {
		return errTooLarge
	}
	problem := position.ReplaceAllString(err.Error(), "")
	if name := undefined.FindStringSubmatch(problem); name != nil && slices.Contains(nondeterministic, name[1]) {
		problem += ": a status field cannot use the clock, chance or the environment, or it would never settle"
	}
	return errors.New(messages.Cut(problem, maxProblem))
}

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > values.MaxBytes {
		return 0, errTooLarge
	}
	return b.text.Write(data)
}
