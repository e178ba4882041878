// Package cases implements the test command. It reads cases from files, renders each as the render command would, and
// compares the outcome with what the case expects.
package cases

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/cli/internal/schemas"
)

// testCase is one document of a case file. docs/testing.md describes the keys.
type testCase struct {
	Name     string `json:"name"`
	Template string `json:"template"`
	Version  string `json:"version"`
	// Instance, and each entry of Cluster, is an object or the path of a file.
	Instance    any            `json:"instance"`
	Parameters  map[string]any `json:"parameters"`
	Namespace   string         `json:"namespace"`
	Cluster     []any          `json:"cluster"`
	Live        []partial      `json:"live"`
	Chart       string         `json:"chart"`
	KubeVersion string         `json:"kubeVersion"`
	APIVersions []string       `json:"apiVersions"`
	Expect      expectations   `json:"expect"`

	document input.Document
	// cluster is KubeVersion, or its default.
	cluster *version.Version
}

type expectations struct {
	Objects       []partial      `json:"objects"`
	Absent        []identity     `json:"absent"`
	Error         string         `json:"error"`
	Health        string         `json:"health"`
	HealthMessage string         `json:"healthMessage"`
	Outputs       map[string]any `json:"outputs"`
	Fields        map[string]any `json:"fields"`
	Snapshot      bool           `json:"snapshot"`
}

func (e *expectations) needStatus() bool {
	return e.Health != "" || e.HealthMessage != "" || e.Outputs != nil || e.Fields != nil
}

// newCase returns a case even with an error, for its name.
func newCase(document input.Document) (*testCase, error) {
	c := &testCase{document: document, cluster: schemas.Version()}
	written, _ := document.Data.(map[string]any)
	c.Name, _ = written["name"].(string)
	errs := []error{document.CheckKeys()}
	for _, fault := range schemas.Decode(document.Data, c) {
		errs = append(errs, c.faultf(fault.Path, "%s", fault.Problem))
	}
	if err := errors.Join(errs...); err != nil {
		return c, err
	}
	expect, _ := written["expect"].(map[string]any)
	return c, errors.Join(c.checkInputs(), c.checkExpectations(expect))
}

// faultf returns an error that starts with the position and the path of one of the case's fields.
func (c *testCase) faultf(path, format string, args ...any) error {
	return c.failf(path, "%s", strings.TrimPrefix(path+": ", ": ")+fmt.Sprintf(format, args...))
}

// failf is faultf without the path.
func (c *testCase) failf(path, format string, args ...any) error {
	return fmt.Errorf("%s: %s", c.document.Position(path), fmt.Sprintf(format, args...))
}

func (c *testCase) checkInputs() error {
	var errs []error
	if strings.TrimSpace(c.Name) == "" {
		errs = append(errs, c.faultf("name", "it is required; say what the case shows"))
	}
	if c.Template == "" {
		errs = append(errs, c.faultf("template", "it is required; give the path of the Template's file"))
	}
	if c.KubeVersion != "" {
		var err error
		if c.cluster, err = version.ParseGeneric(c.KubeVersion); err != nil {
			errs = append(errs, c.faultf("kubeVersion", "%q is not a version such as v1.30.0", c.KubeVersion))
		}
	}
	return errors.Join(append(errs, c.checkIdentities("live", c.Live))...)
}

// checkExpectations refuses whatever would pass without a look at the render.
func (c *testCase) checkExpectations(written map[string]any) error {
	if len(written) == 0 {
		return c.faultf("expect", "the case expects nothing; give objects, absent, error, health, outputs, fields or snapshot")
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if slices.Contains([]string{"null", `""`, "[]", "{}", "false"}, strings.ReplaceAll(schemas.Show(written[key]), " ", "")) {
			errs = append(errs, c.faultf("expect."+key, "it expects nothing; give it a value, or remove it"))
		}
	}
	if c.Expect.Error != "" && len(written) > 1 {
		errs = append(errs, c.faultf("expect.error", "a render that fails has nothing else to check; move the rest to another case"))
	}
	states := []string{v2alpha1.ReasonHealthy, v2alpha1.ReasonProgressing, v2alpha1.ReasonDegraded}
	if health := c.Expect.Health; health != "" && !slices.Contains(states, health) {
		errs = append(errs, c.faultf("expect.health", "%q is not one of %s", health, strings.Join(states, ", ")))
	}
	for i, absent := range c.Expect.Absent {
		if absent.Kind == "" {
			errs = append(errs, c.faultf(entry("expect.absent", i), "it needs a kind"))
		}
	}
	return errors.Join(append(errs, c.checkIdentities("expect.objects", c.Expect.Objects))...)
}

func (c *testCase) checkIdentities(list string, objects []partial) error {
	var errs []error
	for i, p := range objects {
		if p.identity().Kind == "" {
			errs = append(errs, c.faultf(entry(list, i), "it needs a kind"))
		}
	}
	return errors.Join(errs...)
}

func entry(list string, index int) string { return fmt.Sprintf("%s[%d]", list, index) }
