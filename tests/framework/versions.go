package framework

import (
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Version is that line of a Template's spec.
func Version(version string) string { return fmt.Sprintf("version: %q\n", version) }

// PinnedManifest is InstanceManifest with a pin to a version.
func PinnedManifest(name, version, spec string) string {
	return Manifest("TemplateInstance", "name: "+name, "spec:\n"+Indent(fmt.Sprintf("templateRef: {name: app, namespace: $NS, version: %q}\n%s", version, spec)))
}

// PinnedSetManifest is SetManifest with a pin to a version.
func PinnedSetManifest(name, version, spec string) string {
	return strings.Replace(SetManifest(name, spec), "{name: app,", fmt.Sprintf("{version: %q, name: app,", version), 1)
}

// Pin is Instantiate with a pin to a version.
func (ns *Namespace) Pin(name, version, spec string) Instance {
	ns.T.Helper()
	ns.Apply(PinnedManifest(name, version, spec))
	return ns.Instance(name)
}

// AwaitHistory waits until the Template's history has these entries, each written as "NUMBER VERSION INSTANCES".
func (tpl Template) AwaitHistory(want ...string) {
	tpl.NS.T.Helper()
	Eventually(tpl.NS.T, func() error {
		var live v2alpha1.Template
		if err := tpl.Read(&live); err != nil {
			return err
		}
		var got []string
		for _, entry := range live.Status.History {
			got = append(got, fmt.Sprintf("%d %s %d", entry.Number, entry.Version, entry.Instances))
		}
		if !slices.Equal(got, want) || live.Status.ObservedGeneration != live.Generation {
			return tpl.explain(fmt.Errorf("the history is %q, not %q", got, want))
		}
		return nil
	})
}
