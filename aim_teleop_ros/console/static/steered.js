// What the keys and handles move.

/** Returns the linked pair, or else the active arm. */
export const steered = ({ arms, pair }) => pair ?? arms?.find((arm) => arm.active);
