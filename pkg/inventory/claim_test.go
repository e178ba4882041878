package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

func TestOwns(t *testing.T) {
	const unlisted, listed, failed, listLost = "unlisted", "listed", "failed", "the list is lost"
	for _, c := range []struct {
		reason string
		live   *object.Live
		stored string
		want   bool
	}{
		{"it has the owner's marks", configMap(app.Mark), unlisted, true},
		{"the annotations are enough", configMap(app.Mark, without("labels"), without("finalizers")), unlisted, true},
		{"a restored instance has a new UID", configMap(earlierApp.Mark), unlisted, true},
		{"a label only nominates", configMap(app.Mark, without("annotations")), unlisted, false},
		{"a copy's stamp names the original", configMap(app.Mark, copied), unlisted, false},
		{"so does that of a copy in another namespace", configMap(app.Mark, inNamespace("other")), unlisted, false},
		{"another instance has taken it since it was listed", configMap(neighbour.Mark), listed, false},
		{"being listed is not enough", configMap(), listed, false},

		{"elsewhere, the UID is proof", configMap(inNamespace("other"), app.Mark), unlisted, true},
		{"elsewhere, the list is proof", configMap(inNamespace("other"), earlierApp.Mark), listed, true},
		{"elsewhere, anybody could have written the annotations", configMap(inNamespace("other"), earlierApp.Mark), unlisted, false},
		{"elsewhere, a lost list disproves nothing", configMap(inNamespace("other"), earlierApp.Mark), listLost, true},

		{"Stakater's operator listed it and left the finalizer", configMap(finalizers(Finalizer)), listed, true},
		{"Stakater's marks may be copies if it is not listed", configMap(stakaterMarks(app)), unlisted, false},
		{"a failed entry counts if the labels agree", configMap(stakaterMarks(app)), failed, true},
		{"a failed entry may be another instance's object", configMap(stakaterMarks(neighbour)), failed, false},
	} {
		stored := Stored{Complete: c.stored != listLost}
		if c.stored == listed || c.stored == failed {
			stored.Listed = map[object.ID]bool{c.live.ID: c.stored == failed}
		}
		assert.Equal(t, c.want, inventoryOf(app, stored).Owns(c.live), c.reason)
	}
}

func TestClaim(t *testing.T) {
	const handOver = "it already exists and no instance owns it; delete it, or annotate it with " + AnnotationRef + "=shop/app to hand it over"
	belongs := func(owner string) string {
		return "it belongs to " + owner + "; render another name, or remove it there first"
	}
	for _, c := range []struct {
		reason            string
		live              *object.Live
		mayAdopt, adopted bool
		conflict          string
	}{
		{reason: "its own object is not adopted again", live: configMap(app.Mark), mayAdopt: true},
		{reason: "it was orphaned or handed over", live: configMap(annotation(AnnotationRef, "shop/app"))},
		{reason: "it was restored here with the instance", live: configMap(inNamespace("staging"), stagingApp.Mark, inNamespace("shop"))},
		{reason: "nobody owns it", live: configMap(), conflict: handOver + ", or set adopt: true on the Template"},
		{reason: "the Template adopts", live: configMap(), mayAdopt: true, adopted: true},
		{reason: "copied labels name no owner", live: configMap(stakaterMarks(neighbour), without("finalizers")), mayAdopt: true, adopted: true},
		{reason: "adoption stays in the instance's namespace", live: configMap(inNamespace("other")), mayAdopt: true, conflict: handOver},
		{reason: "another instance has it", live: configMap(neighbour.Mark), mayAdopt: true, conflict: belongs("TemplateInstance shop/other")},
		{reason: "another instance has it from Stakater's operator", live: configMap(stakaterMarks(neighbour)), mayAdopt: true,
			conflict: belongs("TemplateInstance shop/other")},
		{reason: "an instance of the same name rendered it here", live: configMap(stagingApp.Mark), mayAdopt: true,
			conflict: belongs("TemplateInstance staging/app")},
		{reason: "a controller has it", live: configMap(ownedBy(deployment)), mayAdopt: true, conflict: belongs("Deployment web")},
		{reason: "Helm has it", live: configMap(annotation(AnnotationHelmRelease, "db")), mayAdopt: true, conflict: "helm.takeOver: true"},
		{reason: "it is a hook of Helm's", live: configMap(annotation(AnnotationHelmHook, "pre-install")), conflict: "helm.takeOver: true"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			adopted, err := inventoryOf(app, Stored{Complete: true}).Claim(c.live, c.mayAdopt)
			assert.Equal(t, c.adopted, adopted)
			assertConflict(t, c.conflict, err)
		})
	}
}

func assertConflict(t *testing.T, want string, err error) {
	t.Helper()
	if want == "" {
		assert.NoError(t, err)
		return
	}
	require.ErrorAs(t, err, new(*ConflictError))
	assert.ErrorContains(t, err, want)
}

func TestAnObjectThatWeWroteIsKnownByItsUID(t *testing.T) {
	replaced := configMap()
	replaced.UID = "another-uid"
	for _, c := range []struct {
		reason   string
		live     *object.Live
		conflict string
	}{
		{"somebody replaced all of its metadata", configMap(), ""},
		{"somebody created another of that name", replaced, "no instance owns it"},
		{"somebody handed it to another instance", configMap(annotation(AnnotationRef, "shop/other")), "TemplateInstance shop/other"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			inv := inventoryOf(app, Stored{})
			inv.NoteOwned(configMap(app.Mark))
			inv.NoteUncertainWrite(c.live.ID)
			_, err := inv.Claim(c.live, false)
			assertConflict(t, c.conflict, err)
		})
	}
}

func TestAnUncertainWriteGivesNoClaim(t *testing.T) {
	inv, live := inventoryOf(app, Stored{}), configMap()
	inv.NoteUncertainWrite(live.ID)
	_, err := inv.Claim(live, false)
	assertConflict(t, "no instance owns it", err)
}

func TestRestored(t *testing.T) {
	copied := configMap(inNamespace("staging"), stagingApp.Mark, inNamespace("shop"))
	for _, c := range []struct {
		reason   string
		live     *object.Live
		original Owner
		want     bool
	}{
		{"it was restored in place", configMap(earlierApp.Mark), earlierApp, true},
		{"it was restored into another namespace", copied, stagingApp, true},
		{"it is from another backup", configMap(earlierApp.Mark), stagingApp, false},
		{"it is the original, still in its own namespace", configMap(inNamespace("staging"), stagingApp.Mark), stagingApp, false},
		{"it belongs to an instance of another name", configMap(neighbour.Mark), neighbour, false},
	} {
		assert.Equal(t, c.want, inventoryOf(app, Stored{}).Restored(c.live, c.original.UID), c.reason)
	}
	origin, restored := inventoryOf(app, Stored{}).Origin(copied)
	assert.True(t, restored)
	assert.Equal(t, "staging/app", origin.String())
}

func TestOutdated(t *testing.T) {
	for _, c := range []struct {
		reason       string
		live         *object.Live
		strict, want bool
	}{
		{reason: "the marks are current", live: configMap(app.Mark)},
		{reason: "the instance was restored", live: configMap(earlierApp.Mark), want: true},
		{reason: "Stakater's operator marked it", live: configMap(stakaterMarks(app)), want: true},
		{reason: "the instance is no longer strict", live: configMap(app.Mark, label(LabelStrict, "true")), want: true},
		{reason: "the instance is still strict", live: configMap(app.Mark, label(LabelStrict, "true")), strict: true},
		{reason: "a mark that a user removed is drift", live: configMap(app.Mark, without("finalizers"), without("labels", LabelName))},
	} {
		inv := inventoryOf(app, Stored{})
		inv.SetStrict(c.strict)
		assert.Equal(t, c.want, inv.Outdated(c.live), c.reason)
	}
}
