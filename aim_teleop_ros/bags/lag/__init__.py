"""How far each arm trails the operator's hand, from a bag's messages as they stream by."""
