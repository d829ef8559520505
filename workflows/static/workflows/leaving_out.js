// Beside an approval's buttons, how many of its messages would be sent and how many left out.

const tally = document.getElementById("tally");

if (tally) {
  const show = () => {
    const leftOut = Number(tally.dataset.elsewhere) + document.querySelectorAll("[name=leave_out]:checked").length;
    const sent = (tally.dataset.total - leftOut).toLocaleString("en");
    tally.textContent = leftOut
      ? `Approving sends ${sent}, and leaves out ${leftOut.toLocaleString("en")} for good.`
      : `Approving sends all ${sent}.`;
  };
  document.addEventListener("change", show);
  window.addEventListener("pageshow", show); // Going back restores the ticks without a change.
  show();
}
