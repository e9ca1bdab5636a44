"""From rough marks to spells: the periods of one entity, with exact edges and the form that its readings have."""
