{
  const script = document.currentScript, form = script.parentNode, note = document.createElement("p");
  note.role = "status";
  form.addEventListener("submit", async event => {
    event.preventDefault();
    form.prepend(note);
    try {
      const answer = await fetch(location.href, {
        method: "POST",
        headers: { "Accept": "text/html", "Robots-Enforce": "script" },
        body: new URLSearchParams(new FormData(form)),
        redirect: "error",
      });
      if (answer.status != 204) throw answer;
      const next = new URL(answer.headers.get("Location") + location.hash, location.href).href;
      history.replaceState(null, "", next.replace(/[?&]robots_ticket=/, "$&&robots_ticket="));
      location.replace(next);
      note.textContent = script.dataset.pressed;
      document.getElementById("why")?.remove();
    } catch {
      form.submit();
    }
  });
}
