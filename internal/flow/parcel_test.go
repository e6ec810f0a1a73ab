package flow

import (
	"testing"

	"github.com/headwater-sql/headwater/catalog"
)

func TestAnEpochTakesABoundedShareOfParcels(t *testing.T) {
	const queued, batchRows = 10, 4
	r := &Runtime{config: Config{BatchRows: batchRows}, parcels: make(chan delivery, queued)}
	inlet := &Inlet{Life: t.Context(), Intake: catalog.DeadLetters.ID}
	rows := newBatch(catalog.DeadLetters, nil)
	for rows.Rows < usualChunks*batchRows/2 {
		for _, v := range rows.Columns {
			v.AppendNull()
		}
		rows.EndRow(1)
	}
	for range queued {
		r.parcels <- delivery{Inlet: inlet, Parcel: Parcel{Rows: rows}}
	}
	if err := r.takeParcels(newWork()); err != nil || len(r.parcels) != queued-2 {
		t.Errorf("%d of %d parcels are left (%v), want all but 2", len(r.parcels), queued, err)
	}
}
