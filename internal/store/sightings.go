package store

import "charter/internal/world"

// sightingsKept is how many of the latest are kept for each market.
const sightingsKept = 4000

const (
	ofMarket     = `pool = ?1 AND type = ?2 AND zone = ?3`
	lastSighting = `(SELECT coalesce(max(number), 0) FROM sightings WHERE ` + ofMarket + `)`

	putSighting      = `INSERT INTO sightings VALUES (?1, ?2, ?3, ` + lastSighting + ` + 1, ?4, ?5, ?6)`
	dropOldSightings = `DELETE FROM sightings WHERE ` + ofMarket + ` AND number <= ` + lastSighting + ` - ?4`
)

func (b *Batch) addSighting(s world.Sighting) {
	b.add(putSighting, s.Pool, s.Type, s.Zone, int64(s.At), s.Up, int64(s.Price))
	b.add(dropOldSightings, s.Pool, s.Type, s.Zone, sightingsKept)
}

func loadSightings(t *transaction) []world.Sighting {
	return query(t, func(scan scanner) (s world.Sighting, err error) {
		err = scan(&s.Pool, &s.Type, &s.Zone, &s.At, &s.Up, &s.Price)
		return s, err
	}, `SELECT pool, type, zone, at, up, price FROM sightings ORDER BY pool, type, zone, number`)
}
