//go:build upgrade

package upgrade

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

// surface holds one sentence for each thing that a version offers to its users, such as
// "template-operator render has the flag --set". A later version may add sentences, and must keep every one.
type surface sets.Set[string]

func (s surface) add(format string, args ...any) {
	s[fmt.Sprintf(format, args...)] = sets.Empty{}
}

// removed returns what released offers and current does not, in sorted order.
func removed(released, current surface) []string {
	return sets.List(sets.Set[string](released).Difference(sets.Set[string](current)))
}

func TestNothingThatWasReleasedIsGone(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, current build) {
		for name, read := range map[string]func(*testing.T, build) surface{
			"CRDs":               func(t *testing.T, b build) surface { return crdSurface(t, b.root) },
			"commands and flags": func(t *testing.T, b build) surface { return commandSurface(helpOf(t, b.binary)) },
			"Go API":             func(t *testing.T, b build) surface { return goSurface(t, b.root) },
		} {
			t.Run(name, func(t *testing.T) {
				before := read(t, released)
				require.NotEmpty(t, before, "nothing was found in the release")
				t.Logf("comparing %d released items", len(before))
				for _, sentence := range removed(before, read(t, current)) {
					t.Errorf("released, and no longer true: %s", sentence)
				}
			})
		}
	})
}

// crdSurface describes the CRDs in the folders of config/crd.
func crdSurface(t *testing.T, root string) surface {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(root, "config", "crd", "*", "*.yaml"))
	require.NoError(t, err)
	s := surface{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, yaml.Unmarshal(text, &crd), file)
		s.addCRD(&crd)
	}
	return s
}

func (s surface) addCRD(crd *apiextensionsv1.CustomResourceDefinition) {
	s.add("%s is the %s kind %s", crd.Name, crd.Spec.Scope, crd.Spec.Names.Kind)
	for _, name := range crd.Spec.Names.ShortNames {
		s.add("%s has the short name %s", crd.Name, name)
	}
	for _, category := range crd.Spec.Names.Categories {
		s.add("%s is in the category %s", crd.Name, category)
	}
	for _, version := range crd.Spec.Versions {
		if version.Served {
			s.add("%s serves %s", crd.Name, version.Name)
		}
		s.addSchema(crd.Name+"/"+version.Name, version.Schema.OpenAPIV3Schema)
	}
}

func (s surface) addSchema(path string, schema *apiextensionsv1.JSONSchemaProps) {
	s.add("%s has the type %q", path, schema.Type)
	if schema.XIntOrString {
		s.add("%s takes an integer or a string", path)
	}
	if schema.XPreserveUnknownFields != nil && *schema.XPreserveUnknownFields {
		s.add("%s keeps unknown fields", path)
	}
	for _, value := range schema.Enum {
		s.add("%s has the enum value %s", path, value.Raw)
	}
	for name, field := range schema.Properties {
		if !slices.Contains(schema.Required, name) {
			s.add("%s.%s is optional", path, name)
		}
		s.addSchema(path+"."+name, &field)
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		s.addSchema(path+"[]", schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
		s.addSchema(path+".*", schema.AdditionalProperties.Schema)
	}
}

// help returns what a command prints for --help. The command is given as the words after the program's name.
type help func(command []string) string

func helpOf(t *testing.T, binary string) help {
	return func(command []string) string {
		text, err := output("", binary, slices.Concat(command, []string{"--help"})...)
		require.NoError(t, err)
		return text
	}
}

var (
	// Cobra ends each section of its help with an empty line.
	commandSection = regexp.MustCompile(`(?m)^.*Commands:\n((?:.+\n)+)`)
	flagSection    = regexp.MustCompile(`(?m)^.*Flags:\n((?:.+\n)+)`)
	commandLine    = regexp.MustCompile(`(?m)^  (\S+)`)
	flagLine       = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
)

// commandSurface describes every command that the help leads to, and the flags of each.
func commandSurface(help help) surface {
	s := surface{}
	s.addCommand(help, nil)
	return s
}

func commandName(command []string) string {
	return strings.Join(slices.Concat([]string{"template-operator"}, command), " ")
}

func (s surface) addCommand(help help, command []string) {
	name, text := commandName(command), help(command)
	s.add("%s is a command", name)
	for _, section := range flagSection.FindAllStringSubmatch(text, -1) {
		for _, flag := range flagLine.FindAllStringSubmatch(section[1], -1) {
			short, long := flag[1], flag[2]
			s.add("%s has the flag %s", name, long)
			if short != "" {
				s.add("%s has %s for %s", name, short, long)
			}
		}
	}
	for _, section := range commandSection.FindAllStringSubmatch(text, -1) {
		for _, child := range commandLine.FindAllStringSubmatch(section[1], -1) {
			s.addCommand(help, slices.Concat(command, []string{child[1]}))
		}
	}
}

// goSurface describes the packages in apis/, as the compiler shows them to an importer.
func goSurface(t *testing.T, root string) surface {
	t.Helper()
	listing, err := output(root, "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "./apis/...")
	require.NoError(t, err)
	s := surface{}
	for line := range strings.Lines(listing) {
		path, exportFile, _ := strings.Cut(strings.TrimSpace(line), " ")
		open := func(string) (io.ReadCloser, error) { return os.Open(exportFile) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		require.NoError(t, err)
		s.addPackage(pkg)
	}
	return s
}

func (s surface) addPackage(pkg *types.Package) {
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		qualified := pkg.Path() + "." + name
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			s.add("%s is a constant of type %s with the value %s", qualified, typeName(object.Type()), object.Val().ExactString())
		case *types.TypeName:
			s.addType(qualified, object.Type())
		default:
			s.add("%s has the type %s", qualified, typeName(object.Type()))
		}
	}
}

func (s surface) addType(name string, declared types.Type) {
	if structure, ok := declared.Underlying().(*types.Struct); ok {
		s.add("%s is a struct", name)
		for field := range structure.Fields() {
			if field.Exported() {
				s.add("%s has the field %s %s", name, field.Name(), typeName(field.Type()))
			}
		}
	} else {
		s.add("%s is a %s", name, typeName(declared.Underlying()))
	}
	for receiver, t := range map[string]types.Type{name: declared, "*" + name: types.NewPointer(declared)} {
		for method := range types.NewMethodSet(t).Methods() {
			if method.Obj().Exported() {
				s.add("%s has the method %s %s", receiver, method.Obj().Name(), typeName(method.Type()))
			}
		}
	}
}

// typeName leaves out the names of a function's parameters and results, on which no caller depends.
func typeName(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return t.String()
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for variable := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
		}
		return types.NewTuple(variables...)
	}
	return types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic()).String()
}
