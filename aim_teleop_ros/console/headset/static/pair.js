// Exchanges the one-time code, typed or from the QR code's link, for a cookie.
const problem = document.querySelector("[role=alert]");

async function pair(code) {
  problem.textContent = "";
  try {
    const answer = await fetch("pair", { method: "POST", body: code });
    if (answer.ok) location.replace("/");
    else problem.textContent = await answer.text();
  } catch {
    problem.textContent = "The robot's computer does not answer; is the launch still running?";
  }
}

function pairByLink() {
  const code = location.hash.slice(1);
  history.replaceState(null, "", "/");
  if (code) pair(code);
}

document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  pair(document.getElementById("code").value);
};
addEventListener("hashchange", pairByLink);
pairByLink();
